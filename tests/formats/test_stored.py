import json

import pytest

from pinard_core.app.backup import archive
from pinard_core.client.records import open_store
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.record import FORMAT
from pinard_core.model.sessions import Session
from tests.formats.stored import HERE, KINDS

FORMATS = [str(number) for number in range(1, FORMAT + 1)]


def _lost(stored, opened, where=""):
    """What the file has and the record lacks. The record may have more."""
    if isinstance(stored, list) and isinstance(opened, list) and len(stored) == len(opened):
        stored, opened = dict(enumerate(stored)), dict(enumerate(opened))
    if isinstance(stored, dict) and isinstance(opened, dict):
        return [at for key in stored for at in _lost(stored[key], opened.get(key, ...), f"{where}/{key}")]
    return [] if stored == opened else [where]


def _dropped(kind, data):
    return _lost(json.loads(data), json.loads(kind.model_validate_json(data).encode()))


def test_every_table_has_an_example():
    missing = [name for name in KINDS if not any((HERE / str(FORMAT) / name).glob("*.json"))]
    assert not missing, "Run `python -m tests.formats.stored`, and commit what it writes."


def test_every_example_opens_whole():
    files = sorted(HERE.glob("*/*/*.json"))
    assert {file.parts[-3] for file in files} == set(FORMATS)
    dropped = {file: _dropped(KINDS[file.parent.name], file.read_bytes()) for file in files}
    assert {file: fields for file, fields in dropped.items() if fields} == {}


def test_a_dropped_field_would_be_noticed():
    fields = json.loads((HERE / "1/sessions/filled.json").read_bytes())
    fields["work"]["renamed"] = "x"
    assert _dropped(Session, json.dumps(fields)) == ["/work/renamed"]


@pytest.mark.parametrize("number", FORMATS)
def test_a_backup_opens_with_its_records_and_audit_log(tmp_path, number):
    manifest = archive.unpack(HERE / number / "backup.tar.gz", tmp_path)
    store = open_store(Vignoble(tmp_path / archive.ROOT))
    assert manifest.streams.keys() == {file.name for file in (tmp_path / archive.BUS).iterdir()}
    assert store.live(Session)
    assert not store.disk.damaged
    assert "spawn" in [entry.action for entry in store.disk.audit.entries()]
    assert store.disk.audit.verify().ok
