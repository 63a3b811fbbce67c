"""From a task to a merge with the real Claude Code, through `pinard up` and the command line."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pinard_core.processes import Process, run
from pinard_core.worker.prompts import CONTINUE
from tests.standins.model import Hold, bash, write

pytestmark = pytest.mark.agents

PINARD = Path(sys.executable).with_name("pinard")
SECONDS = 60


class Installation:
    def __init__(self, folder, agent):
        self.folder = folder
        self.repository = folder / "api"
        self.env = agent.env | {"PATH": f"{agent.env['PATH']}:/usr/local/bin:/usr/sbin"}
        self.repository.mkdir()
        self.git("config", "--global", "user.name", "Test")
        self.git("config", "--global", "user.email", "test@example.invalid")
        self.git("init", "-qb", "main")
        self.git("commit", "-q", "--allow-empty", "-m", "Start")
        config = {
            "agents": {"claude-code": {"command": agent.command}},
            "vignes": {"api": {"path": str(self.repository), "tests": {"command": "grep fixed login.txt"}}},
        }
        (folder / "vignes.yaml").write_text(json.dumps(config))

    def git(self, *args):
        return subprocess.check_output(["git", *args], cwd=self.repository, env=self.env, text=True).strip()

    async def __call__(self, *args):
        finished = await run([PINARD, *args], env=self.env, cwd=self.folder, within=SECONDS)
        assert finished.code == 0, finished.errors
        return finished.output.strip()

    async def session(self, **wanted):
        async with asyncio.timeout(SECONDS):
            while True:
                for session in json.loads(await self("status", "--all", "--json"))["sessions"]:
                    if wanted.items() <= session.items():
                        return session

    async def decide(self, kind, option):
        async with asyncio.timeout(SECONDS):
            while not (asks := json.loads(await self("asks", "--json"))):
                pass
        assert [ask["kind"] for ask in asks] == [kind]
        await self("decide", asks[0]["id"], option)


@pytest.fixture
async def pinard(tmp_path, claude_code):
    pinard = Installation(tmp_path, claude_code)
    up = await asyncio.create_subprocess_exec(
        PINARD, "up", cwd=tmp_path, env=pinard.env, stdout=subprocess.PIPE
    )
    try:
        async with asyncio.timeout(SECONDS):
            while b"ready" not in (line := await up.stdout.readline()):
                assert line, "pinard up ended"
        yield pinard
    finally:
        await pinard("down")
        await up.communicate()


async def written(file):
    async with asyncio.timeout(SECONDS):
        while not (file.exists() and file.read_text()):
            await asyncio.sleep(0.02)
    return file.read_text()


async def test_permissions_a_side_question_an_interrupt_a_crash_a_commit_and_a_merge(model, pinard, tmp_path):
    slow = f"echo $$ > {tmp_path}/pid; while :; do date >> {tmp_path}/ticks; sleep 0.1; done"
    model.when("Fix the login", bash(f"touch {tmp_path}/denied"), bash(slow))
    model.when("What are you doing", "Waiting for a slow command.")
    await pinard("spawn", "api", "Fix the login")
    await pinard.decide("permission", "deny")
    await pinard.decide("permission", "allow")
    tool = Process.find(int(await written(tmp_path / "pid")))
    assert not (tmp_path / "denied").exists()
    assert "Working under Pinard" in model.requests[0].system

    session = await pinard.session(state="working")
    assert await pinard("btw", session["id"], "What are you doing?") == "Waiting for a slow command."
    assert "Fix the login" in model.requests[-1].texts("user")[0]
    assert model.requests[-1].tools == []
    assert tool.alive

    await pinard("interrupt", session["id"])
    assert not tool.alive

    model.when("Take the short way", ["Thinking", hold := Hold()])
    model.when(
        CONTINUE,
        write(Path(session["workspace"], "login.txt"), "fixed\n"),
        bash("git add login.txt"),
        bash('git commit -m "Mend the redirect"'),
        "The redirect is mended.",
    )
    await pinard("send", session["id"], "Take the short way")
    await hold.reached()
    os.kill(session["worker_pid"], signal.SIGKILL)

    await pinard.decide("needs_approval", "approve")
    await pinard.session(status="merged")
    assert pinard.git("show", "main:login.txt") == "fixed"
    assert "Mend the redirect" in pinard.git("log", "--format=%s", "main")
    heard = "\n".join(model.requests[-1].texts("user"))
    cues = ("Fix the login", "Take the short way", "What are you doing")
    assert [heard.count(cue) for cue in cues] == [1, 1, 0]
