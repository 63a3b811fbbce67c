"""The look of the tmux server, as a terminal that is attached to it draws it."""

import asyncio
import os
import shutil
import subprocess
import tempfile

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.plugins.runtimes.tmux import TmuxRuntime
from pinard_core.system.processes import Process, stop
from tests.support.site import eventually

pytestmark = pytest.mark.long


class Cellar:
    def __init__(self, home):
        (root := home / "vignoble-test").mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home)}
        self.runtime, self.started = TmuxRuntime(Vignoble(root)), []

    def tmux(self, *words, socket="pinard-test"):
        env = self.env | {"TMUX_TMPDIR": os.environ["TMUX_TMPDIR"]}
        argv = ["tmux", "-u", "-f", os.devnull, "-L", socket, *words]
        return subprocess.run(argv, env=env, capture_output=True, text=True, check=True).stdout

    async def spare(self):
        pid = await self.runtime.start([shutil.which("cat"), "-"], self.env, None)
        self.started.append(Process.find(pid))
        return pid

    async def attach(self, pid):
        """From inside another tmux server, whose pane is the screen."""
        argv = await self.runtime.attach_command(pid, None)
        pid = self.tmux("new-session", "-dP", "-F", "#{pane_pid}", "-x", "110", "--", *argv, socket="screen")
        self.started.append(Process.find(int(pid)))

    def press(self, *keys):
        self.tmux("send-keys", *keys, socket="screen")

    async def shown(self, text):
        def screen():
            drawn = self.tmux("capture-pane", "-pe", socket="screen")
            return text in drawn and drawn

        return await eventually(screen, f"the screen shows {text!r}", 20)

    @property
    def windows(self):
        return self.tmux("list-windows", "-t", "=conductor", "-F", "#W").splitlines()


@pytest.fixture
async def cellar(tmp_path, monkeypatch):
    (tmp_path / ".tmux.conf").write_text("set -g status-left mine\nset -g prefix C-a\n")
    # A socket's path is limited to about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="pinard-", dir="/tmp") as sockets:
        monkeypatch.setenv("TMUX_TMPDIR", sockets)
        yield (cellar := Cellar(tmp_path))
        await stop(cellar.started)


async def test_conductors_share_a_session_in_whatever_order_they_come_and_go(cellar):
    auth, billing, regisseur, again = [await cellar.spare() for _ in range(4)]
    await asyncio.gather(cellar.runtime.seat(auth, "auth"), cellar.runtime.seat(billing, "billing"))
    await cellar.runtime.seat(regisseur, "")
    assert (cellar.windows[0], sorted(cellar.windows[1:])) == ("[régisseur]", ["auth", "billing"])
    await stop(cellar.started[:3])
    await eventually(lambda: "conductor" not in cellar.tmux("list-sessions"))
    await cellar.runtime.seat(again, "")
    assert cellar.windows == ["[régisseur]"]


async def test_roles_have_their_colours_and_the_pickers_leave_spares_out(cellar):
    regisseur, maitre, worker, _ = [await cellar.spare() for _ in range(4)]
    await cellar.runtime.seat(regisseur, "")
    await cellar.runtime.seat(maitre, "auth")
    await cellar.runtime.label(worker, "spare--api-123abc")
    await cellar.attach(maitre)
    bar = (await cellar.shown("🍇 test")).splitlines()[-1]
    assert "48;5;236m" in bar and "211m\x1b[48;5;236m 0 [régisseur]" in bar and "48;5;136m 1 auth" in bar

    for key, row in (("s", "🍷 conductors"), ("w", "🎩 [régisseur]"), ("f", "(search)")):
        cellar.press("C-b", key)
        screen = await cellar.shown(row)
        assert "🧺 vendangeur" in screen and screen.count("spare-") == screen.count("spare--api") > 0
        cellar.press(*(("123abc", "Enter", "Enter") if key == "f" else "q"))
        # Three keys that arrive together would be taken for a paste, which no binding sees.
        await eventually(lambda: "1" not in cellar.tmux("list-panes", "-aF", "#{pane_in_mode}"))
    assert "48;5;22m" in await cellar.shown("  spare--api-123abc")


async def test_a_name_is_never_a_format_or_a_command(cellar):
    names = ["#{pid}", "-x ; kill-server;"]
    for name in names:
        await cellar.runtime.seat(await cellar.spare(), name)
    await cellar.runtime.label(await cellar.spare(), names[0])
    assert cellar.windows == names
    assert names[0] in cellar.tmux("list-sessions", "-F", "#S").splitlines()
