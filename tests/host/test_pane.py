"""A forked worker in its tmux pane, which another process holds."""

import subprocess

import psutil
import pytest

from tests.support.site import eventually, is_alive

pytestmark = pytest.mark.long


async def test_it_takes_typing_outlasts_keys_and_ends_with_its_pane_or_with_down(site):
    def tmux(*words):
        argv = ["tmux", "-L", f"pinard-{site.vignoble.name}", *words]
        return subprocess.run(argv, env=site.env, capture_output=True, text=True, check=True).stdout

    await site.up(runtime="tmux")
    id = await site.spawn("Hello")
    first = await site.session(id, lambda session: session.worker_pid, state="idle", last_turn="finished")
    pane = f"={id}:"
    for count, key in enumerate(["C-c", "C-z", "C-\\"], start=1):
        tmux("send-keys", "-t", pane, key)
        await eventually(lambda n=count: tmux("capture-pane", "-p", "-t", pane).count("goes on") == n)
    tmux("send-keys", "-t", pane, "Typed words", "Enter")
    await site.prompted("Typed words")
    assert (await site.session(id, state="idle")).worker_pid == first.worker_pid

    server = psutil.Process(first.worker_pid).ppid()
    tmux("kill-pane", "-t", pane)
    await eventually(lambda: not is_alive(first.worker_pid))
    await site.send(id, "Once more")
    await site.prompted("Once more")
    second = await site.session(id, lambda session: session.worker_pid not in (None, first.worker_pid))
    holder = int(tmux("display-message", "-p", "-t", pane, "#{pane_pid}"))
    await site.pinard("down")
    assert not any(map(is_alive, [server, second.worker_pid, holder]))
