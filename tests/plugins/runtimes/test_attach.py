"""`pinard attach` with no session."""

import subprocess

import pytest

from pinard_core.system.processes import Process, stop
from tests.support.site import PATIENCE, eventually

pytestmark = pytest.mark.long


def tmux(site, socket, *words):
    argv = ["tmux", "-u", "-f", "/dev/null", "-L", socket, *map(str, words)]
    return subprocess.run(argv, env=site.env, cwd=site.root, capture_output=True, text=True).stdout


async def attach_shows(site, text):
    pid = tmux(site, "screen", "new-session", "-dP", "-F", "#{pane_pid}", "--", "pinard", "attach")
    await eventually(lambda: text in tmux(site, "screen", "capture-pane", "-p"), f"shows {text}")
    await stop([Process.find(int(pid))])


async def test_it_opens_a_worker_or_else_resumes_the_regisseur(site):
    await site.up()
    assert "No agent is running" in (await site.pinard("attach", status=1)).err
    id = await site.spawn("!say hello")
    await site.session(id, state="idle")
    await attach_shows(site, f"🧺 vendangeur  {id}")

    site.configure(conductors={}, park_seconds=1)
    for name in ("regisseur", "api--maitre"):
        await site.session(name, runtime="stopped")
    site.configure(park_seconds=600, max_workers=3)
    await site.view.until(lambda: site.view.directory.max_workers == 3, PATIENCE)
    await attach_shows(site, "🍇 test  0 [régisseur]  1 api")
