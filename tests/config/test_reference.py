import re

import pytest

from pinard_core.config import schema
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import parcelles
from pinard_core.config_files.loader import load
from tests.config import reference
from tests.support.paths import CHECKOUT

DOCS = CHECKOUT / "docs"
PAGE = reference.PAGE.read_text()
MANUAL = "\n".join(page.read_text() for page in DOCS.glob("*.md"))


def _is_section(kind):
    return isinstance(kind, type) and issubclass(kind, schema.Section)


def test_the_tables_are_those_of_the_schema():
    assert reference.afresh() == PAGE, "Run: python -m tests.pinned.interfaces"
    sections = {name for name, kind in vars(schema).items() if _is_section(kind)}
    own = {name for name in sections if getattr(schema, name).__module__ == schema.__name__}
    # `Chats` has only a `ChatSettings` for each platform.
    assert set(reference.TABLE.findall(PAGE)) == own - {"Chats"}


def test_the_manual_names_every_key():
    sections = [parcelles.Parcelle, *(kind for kind in vars(schema).values() if _is_section(kind))]
    keys = {key for section in sections for key in section.model_fields}
    assert "path" in keys
    assert {key for key in keys if not re.search(rf"[`{{]{key}[`:]", MANUAL)} == set()


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))
def test_its_examples_load(tmp_path, monkeypatch, example):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "vignes.yaml").write_text(example)
    assert load(Vignoble(tmp_path)).vignes["api"].path == tmp_path / "src/api"
