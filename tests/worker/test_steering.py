"""Side questions, interrupts, and the pane."""

import asyncio
import os
import pty
import signal

import pytest

from pinard_core.system.processes import family
from pinard_core.worker.session.live import releasable
from pinard_core.worker.tool_processes import Kin, tool_pids
from tests.standins import puppet


@pytest.mark.parametrize("no_fork", [False, True])
async def test_side_questions_run_together_change_nothing_and_leave_no_trace(rig, no_fork):
    await rig.start(no_fork=no_fork)
    await rig.send("!say about plums\n!wait go")
    await rig.next("receipt")
    slow = asyncio.create_task(rig.btw(f"!wait {rig.root}/answer\n!say slow"))
    assert (await rig.btw("!run touch a\n!write b x\n!do touch c", btw_id="q")).text == "denied\n\ndenied"
    assert (await rig.btw("A repeat", btw_id="q")).text == "denied\n\ndenied"
    (rig.root / "answer").touch()
    assert (await slow).text == "slow"
    assert ("> about plums" in puppet.prompts(rig.log)[-1]) == no_fork

    (rig.workspace / "go").touch()
    ended = await rig.next("turn_ended")
    assert (ended.summary, ended.work.uncommitted) == ("about plums", ("go",))
    assert [event.response for event in rig.all("btw_reply")] == ["denied\n\ndenied", "slow"]
    assert not rig.all("permission_requested")
    await rig.until(lambda: len(list((rig.root / "puppet.log.sessions").iterdir())) == 1)
    assert "slow" not in next((rig.root / "puppet.log.sessions").iterdir()).read_text()


async def test_an_interrupt_is_confirmed_once_the_tools_are_gone_orphans_too(rig):
    await rig.start(leave_running=True)
    await rig.turn("!do sleep 100 >/dev/null 2>&1 &")
    assert (await rig.interrupt()).text == "Nothing was running."
    earlier = family(marker=str(rig.root))
    writer = "trap '' TERM; while :; do echo x >> written; sleep 0.01; done"
    await rig.send(f'!do (setsid sh -c "{writer}" >/dev/null 2>&1 &); env -i sleep 100')
    await rig.until((rig.workspace / "written").exists)
    during = family(marker=str(rig.root))

    assert (await rig.interrupt()).ok
    assert len(earlier) == 2
    assert family(during, str(rig.root)) == earlier
    assert (await rig.next("turn_ended")).outcome == "interrupted"

    await rig.send("!run touch a")
    request = await rig.next("permission_requested")
    assert (await rig.interrupt()).ok
    assert (await rig.next("permission_closed")).request == request.request
    await rig.next("turn_ended")
    assert (await rig.turn("next")).summary == "echo: next"


async def test_an_agent_that_ignores_an_interrupt_is_stopped(rig):
    await rig.start()
    await rig.send("!say busy\n!wait go")
    await rig.next("receipt")
    [agent] = family(marker=str(rig.root))
    agent.signal(signal.SIGSTOP)
    assert "had to be stopped" in (await rig.interrupt()).text
    assert not agent.alive
    assert (await rig.next("turn_ended")).outcome == "interrupted"
    assert (await rig.next("session_ended")).reason == "agent_exited"


def test_helpers_that_start_during_a_turn_are_not_its_tools():
    kin = {
        10: Kin(1, 10, "pipe:a"),
        # A server behind a launcher, and something that the server runs for a call.
        20: Kin(10, 10, "socket:b"),
        21: Kin(20, 10, "socket:b", is_shell_command=True),
        22: Kin(21, 10),
        30: Kin(10, 30, "pipe:c"),
        31: Kin(10, 10, "pipe:a"),
        32: Kin(10, 10, "pipe:d", is_shell_command=True),
        33: Kin(1, 10, "pipe:e"),
        # An earlier turn's background job, and its new child.
        40: Kin(1, 40),
        41: Kin(40, 40),
    }
    assert tool_pids(kin, 10, older={1, 10, 40}) == {22, 30, 31, 32, 33}


async def test_the_pane_takes_messages_questions_and_stop_and_outlives_ctrl_c(rig):
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal, "rb") as stdin:
        await rig.start(stdin=stdin)
        await rig.next("agent_idle")
        os.kill(rig.process.pid, signal.SIGINT)
        keys.write("!wait never\ndéjà vu\nBTW why?\n".encode())
        assert (await rig.next("btw_reply")).response == "echo: why?"
        keys.write(b"stop\n")
        await rig.next("agent_idle")
    assert [event.outcome for event in rig.all("turn_ended")] == ["interrupted", "finished"]
    assert "echo: déjà vu" in rig.pane.read_text()


@pytest.mark.parametrize(
    ("text", "flowing", "shown"),
    [
        ("it is sk-an", True, "it is "),
        ("it is done", False, "it is done"),
        ("it is open/ses", False, "it is "),
        ("it is open/ses", True, "it is "),
        ("it is open/sesame now.", True, "it is open/sesame now."),
    ],
)
def test_live_text_holds_back_what_may_become_a_secret(text, flowing, shown):
    assert text[: releasable(text, ["open/sesame now"], flowing=flowing)] == shown
