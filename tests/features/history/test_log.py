import pytest

from pinard_core.features.history.model.audit import as_seen_by, typed_filter
from pinard_core.model.commands import AuditEntry
from pinard_core.model.errors import UsageError
from pinard_core.store.audit_log import AuditLog
from tests.support.records import NOW, an_actor

ENTRIES = [AuditEntry(id=str(n), at=NOW, who="lead", surface="slack", action="kill") for n in range(6)]


def started(folder, pending=()):
    return AuditLog(folder, lambda: list(pending))


@pytest.mark.parametrize(
    "tamper",
    [
        lambda lines: [lines[0].replace("lead", "dev"), *lines[1:]],
        lambda lines: [*lines[:-1], lines[-1].replace("lead", "dev")],
        lambda lines: lines[:2] + lines[3:],
        lambda lines: [lines[0], lines[2], lines[1], lines[3]],
        lambda lines: lines[:-1],
        lambda lines: [],
        lambda lines: [*lines, lines[0]],
        lambda lines: [ENTRIES[0].model_dump_json() + "\n", *lines],
    ],
)
def test_tampering_is_found_and_later_entries_do_not_hide_it(tmp_path, tamper):
    file = tmp_path / "audit.jsonl"
    started(tmp_path).append(ENTRIES[:4])
    assert started(tmp_path).verify().ok
    file.write_text("".join(tamper(file.read_text().splitlines(keepends=True))))
    assert not started(tmp_path).verify().ok
    started(tmp_path).append(ENTRIES[4:])
    assert not started(tmp_path).verify().ok


@pytest.mark.parametrize("lost", [0, 1, 30, 400])
def test_a_crash_in_a_write_leaves_each_entry_once(tmp_path, lost):
    file, head = tmp_path / "audit.jsonl", tmp_path / "audit.head"
    started(tmp_path).append(ENTRIES[:1])
    before = head.read_bytes()
    started(tmp_path).append(ENTRIES[1:])
    head.write_bytes(before)
    file.write_bytes(file.read_bytes()[: -lost or None])
    log = started(tmp_path, ENTRIES[1:])
    assert list(log.entries()) == ENTRIES
    for entry in ENTRIES[1:]:
        log.append([entry])
    assert list(started(tmp_path).entries()) == ENTRIES
    assert log.verify().ok
    assert not log.verify("0" * 64).ok


@pytest.mark.parametrize("typed", ["who=lead since=2h", "Who: @Lead", "—who “lead” --since today", "KILL"])
def test_filters_as_people_type_them(typed):
    other = ENTRIES[0].but(who="leader", action="send")
    assert typed_filter(typed, NOW).among([*ENTRIES, other]) == ENTRIES


@pytest.mark.parametrize("typed", ["whom=lead", "since=soon", "until=2030-13-01", "limit=99", "who="])
def test_a_bad_filter_is_refused(typed):
    with pytest.raises(UsageError):
        typed_filter(typed, NOW)


def test_words_for_a_conductor_are_private():
    entry = ENTRIES[0].but(target="regisseur", detail="quietly")
    assert [as_seen_by(an_actor(name=name), entry).detail for name in ("lead", "dev")] == ["quietly", ""]
