import json
import logging
import sys

import pytest

from pinard_core.cli.operate import log_search
from pinard_core.model.errors import PinardError
from pinard_core.model.text import Redactor
from pinard_core.system import logs

SECRET = 'pass"wörd\\of-the-forge'


def formatted(message, *, as_json):
    try:
        raise ValueError(SECRET)
    except ValueError:
        record = logging.LogRecord("part", logging.ERROR, "", 0, message, (), sys.exc_info())
    with logs.about(session="api-1", command="old"), logs.about(command="c7"):
        return logs._Formatter(Redactor([SECRET]), as_json).format(record)


def test_a_json_entry_is_one_line_with_its_names_and_no_secret():
    line = formatted(f"two\nlines {SECRET}", as_json=True)
    entry = json.loads(line)
    assert "\n" not in line
    assert (entry["session"], entry["command"], entry["level"]) == ("api-1", "c7", "ERROR")
    assert entry["message"].startswith("two\nlines [redacted]\nTraceback")
    assert "of-the-forge" not in line


def test_every_line_of_a_text_entry_carries_its_names():
    lines = formatted("one\n2026-01-01 00:00:00,000 INFO forged: entry", as_json=False).splitlines()
    assert all(" ERROR part session=api-1 command=c7: " in line for line in lines)
    assert lines[-1].endswith("ValueError: [redacted]")


def test_a_search_merges_by_time_and_takes_whole_names(tmp_path):
    (tmp_path / "a.log.1").write_text("2026-01-01 10:00:00,500 session=api-1: first\n")
    (tmp_path / "a.log").write_bytes(
        b"\xff\n2026-01-01 10:00:02,000 api-1 third\n2026-01-01 10:00:03 api-12\n"
    )
    (tmp_path / "b.log").write_text('{"time": "2026-01-01T10:00:01.000+00:00", "session": "api-1"} second\n')
    found = log_search.past([tmp_path / f"{name}.log" for name in "abc"], log_search.mentioning(["api-1"]))
    assert [line.split()[-1] for line in found] == ["first", "second", "third"]


@pytest.mark.long
async def test_one_session_is_followed_through_json_logs(site):
    await site.up(monitoring={"logs": "json"}, env={"GITLAB_TOKEN": "a-token-for-nothing"})
    id = await site.spawn("hello", id="the-first")
    other = await site.spawn("hello")
    with pytest.raises(PinardError):
        await site.spawn("hello", vigne="a-token-for-nothing", id="the-mistake")
    await site.session(id, last_turn="finished")

    files = [*site.root.glob("logs/*.log"), *site.root.glob(".state/workers/*/worker.log")]
    entries = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    assert {"up", "bus", "daemon"} <= {entry.get("component") for entry in entries}
    assert "a-token-for-nothing" not in str(entries)

    out = (await site.pinard("logs", "--session", id[-6:])).out
    said = [(e["logger"].split(".")[1], e.get("command")) for e in map(json.loads, out.splitlines())]
    assert said[0] == ("daemon", "the-first")
    assert "worker" in dict(said)
    assert other not in out
    assert "[redacted]" in json.loads((await site.pinard("logs", "--command", "the-mistake")).out)["message"]
