import json
import shlex
import sys

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.contracts.terminal import TerminalContract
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


class Driver:
    def __init__(self, folder):
        self.folder, self.record = folder, osascript(folder)

    def plugin(self):
        return iterm2(self.folder)

    async def opened(self):
        (source, title, line), script = json.loads(self.record.read_text())
        verb, *words = shlex.split(line)
        assert (source, verb) == ("-", "exec")
        assert "echo" not in script, "Text must reach the tab as arguments, and never as script."
        return title, words

    async def refuse(self):
        osascript(self.folder, 1)


class TestContract(TerminalContract):
    @pytest.fixture
    def driver(self, tmp_path):
        return Driver(tmp_path)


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
