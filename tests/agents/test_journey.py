"""From a task to a merge with the real Claude Code, through the whole system."""

import os
import signal
from pathlib import Path

import pytest

from pinard_core.worker.prompts import CONTINUE
from tests.standins.model import Hold, bash, write
from tests.support.site import eventually, is_alive

pytestmark = pytest.mark.agents


async def test_from_a_task_to_a_merge(model, claude_code, site, tmp_path):
    await site.up(
        # The site's own scratch HOME is how it finds its processes afterwards.
        env=claude_code.env | {"HOME": str(site.home), "PATH": f"{claude_code.env['PATH']}:/usr/sbin"},
        agent="claude-code",
        agents={"claude-code": {"command": claude_code.command}},
        vigne={"tests": {"command": "grep fixed login.txt"}},
    )
    site.git("config", "user.name", "Tester")
    site.git("config", "user.email", "tester@example.invalid")

    pid, denied = tmp_path / "pid", tmp_path / "denied"
    model.when("Fix the login", bash(f"touch {denied}"), bash(f"echo $$ > {pid}; while :; do sleep 1; done"))
    id = await site.spawn("Fix the login")
    await site.decide(await site.ask("permission", lambda ask: str(denied) in ask.parts[0].text), "deny")
    await site.decide(await site.ask("permission", lambda ask: str(pid) in ask.parts[0].text), "allow")
    tool = int(await eventually(lambda: pid.exists() and pid.read_text()))
    assert not denied.exists()
    assert "Working under Pinard" in model.requests[0].system

    model.when("What are you doing", "Waiting for a slow command.")
    assert await site.btw(id, "What are you doing?") == "Waiting for a slow command."
    assert str(pid) in str(model.requests[-1].body["messages"])
    assert model.requests[-1].tools == []
    assert is_alive(tool)

    await site.interrupt(id)
    assert not is_alive(tool)

    session = await site.session(id, state="idle")
    model.when("Take the short way", ["Thinking", hold := Hold()])
    model.when(
        CONTINUE,
        write(Path(session.workspace, "login.txt"), "fixed\n"),
        bash("git add login.txt"),
        bash('git commit -m "Mend the redirect"'),
        "The redirect is mended.",
    )
    await site.send(id, "Take the short way")
    await hold.reached()
    os.kill(session.worker_pid, signal.SIGKILL)

    await site.decide(await site.ask("needs_approval"), "approve")
    assert (await site.session(id, status="merged")).summary == "The redirect is mended."
    assert site.git("show", "main:login.txt") == "fixed"
    heard = "\n".join(model.requests[-1].texts("user"))
    cues = ("Fix the login", "Take the short way", "What are you doing")
    assert [heard.count(cue) for cue in cues] == [1, 1, 0]
