from pathlib import Path

import pytest

from pinard_core.agent_side.bridges.aider.__main__ import interpreter
from pinard_core.agent_side.bridges.pi.bridge import describe
from pinard_core.agent_side.bridges.session import Session


@pytest.mark.parametrize(
    ("given", "judged"),
    [("a.txt", "/w/a.txt"), ("@/etc/x", "/etc/x"), ("file:///etc/a%20b", "/etc/a b"), ("~/x", "~/x")],
)
def test_the_file_that_is_judged_is_the_one_that_pi_writes(given, judged):
    call = describe("write", {"path": given, "content": ""}, Path("/w"))
    assert [call["locations"][0]["path"], call["rawInput"]["path"], call["content"][0]["path"]] == [
        judged
    ] * 3


def test_aiders_python_is_the_one_it_names_or_the_one_beside_it(tmp_path):
    script = tmp_path / "aider"
    script.write_text("#!/opt/env/bin/python -E\n")
    assert interpreter(script) == ["/opt/env/bin/python", "-E"]
    script.write_text("#!/bin/sh\n")
    with pytest.raises(SystemExit, match=r"agents\.aider\.command"):
        interpreter(script)
    (tmp_path / "python").touch()
    assert interpreter(script) == [str(tmp_path / "python")]


def test_a_write_cut_short_by_a_crash_spoils_no_later_one(tmp_path):
    session = Session(tmp_path / "a.jsonl", {"cwd": ""})
    session.file.write_text('{"n": 1}\n{"n"')
    session.recover()
    session.save({"n": 2})
    assert session.updates() == [{"n": 1}, {"n": 2}]
