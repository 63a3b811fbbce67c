"""What programs and people rely on changes only on purpose."""

import json

import pytest

from tests.pinned.interfaces import INTERFACES, commands_doc, file_of
from tests.support.paths import CHECKOUT


@pytest.mark.parametrize("name", INTERFACES)
def test_it_is_as_it_was_pinned(name):
    now = json.loads(json.dumps(INTERFACES[name]()))
    assert now == json.loads(file_of(name).read_text()), "If meant: python -m tests.pinned.interfaces"


def test_the_docs_table_is_that_of_the_verbs():
    assert (CHECKOUT / "docs/commands.md").read_text() == commands_doc(), (
        "Run: python -m tests.pinned.interfaces"
    )
