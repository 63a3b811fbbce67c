import json
import shlex
import sys

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.plugins import registry


def osascript(folder, status=0):
    """Stands in for macOS's, and returns the file in which it records its arguments and its script."""
    program, record = folder / "osascript", folder / "called.json"
    program.write_text(
        f"#!{sys.executable}\nimport json, sys\n"
        f"json.dump([sys.argv[1:], sys.stdin.read()], open({str(record)!r}, 'w'))\n"
        f"sys.exit({status!r})\n"
    )
    program.chmod(0o755)
    return record


def iterm2(folder):
    vignoble = Vignoble(folder)
    vars(vignoble)["env"] = {"PATH": str(folder)}
    return registry.load("terminal", "iterm2")(vignoble)


async def test_text_reaches_the_tab_as_arguments_and_never_as_script(tmp_path):
    record, argv = osascript(tmp_path), ["tail", '" & (do shell script "id") & "', "a b;$(id)"]
    await iterm2(tmp_path).open("api--api-1", argv)
    (source, title, line), script = json.loads(record.read_text())
    assert (source, title, shlex.split(line)) == ("-", "api--api-1", ["exec", *argv])
    assert "tail" not in script


async def test_a_refusal_and_a_missing_program_each_name_the_fix(tmp_path):
    with pytest.raises(PinardError, match="pinard attach"):
        await iterm2(tmp_path).open("one", ["true"])
    osascript(tmp_path, "Not authorized to send Apple events.")
    with pytest.raises(PinardError, match=r"Not authorized.*Automation"):
        await iterm2(tmp_path).open("one", ["true"])


@pytest.mark.long
async def test_open_gives_the_terminal_the_sessions_pane(site):
    record = osascript(site.home)
    await site.up(env={"PATH": f"{site.home}:{site.env['PATH']}"})
    id = await site.spawn("hello")
    await site.session(id, last_turn="finished")
    assert (await site.pinard("open", id[-6:])).out == f"Opened {id} in iterm2.\n"
    (_, title, line), _ = json.loads(record.read_text())
    assert title == id
    assert f"TMUX_TMPDIR={site.env['TMUX_TMPDIR']}" in shlex.split(line)
    assert "attach" in line
