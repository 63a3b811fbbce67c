"""`python -m benchmarks.latency`: from Slack to the agent's prompt, the floor under that, and memory."""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable

from benchmarks.figures import Figure, report
from benchmarks.rig import Rig, running, spare_is_warm
from tests.chat.talk import LEAD, answers
from tests.standins.slack import Message

SESSIONS = 15
REPLIES = 2
SPAWN, REPLY = "Slash command to first prompt", "Thread reply to prompt"
TARGET_MS = {SPAWN: 300, REPLY: 30}
TARGET_MB = 80


async def to_prompt(rig: Rig, saying: Awaitable[object], text: str) -> float:
    began = time.monotonic()
    await saying
    return await rig.prompted(text) - began


async def settled(rig: Rig, task: str, turns: int) -> Message:
    """The task's root message, once its thread has every answer and the next spare is ready."""
    slack = rig.slack
    root = await slack.until(lambda: next((m for m in slack.messages() if task in m), None))
    await slack.until(lambda: len(answers(slack, root, "Done.")) == turns)
    await spare_is_warm(rig.site)
    return root


async def command_time(rig: Rig, *argv: str) -> float:
    def run() -> float:
        began = time.monotonic()
        subprocess.run(argv, cwd=rig.site.repo, env=rig.site.env, check=True)
        return time.monotonic() - began

    return await asyncio.to_thread(run)


async def agent_time(rig: Rig) -> float:
    call = json.dumps({"id": 1, "method": "session/prompt", "params": "floor"})
    began = time.monotonic()
    await asyncio.to_thread(
        subprocess.run, rig.agent, input=call, env=rig.site.env, text=True, capture_output=True, check=True
    )
    return await rig.prompted("floor") - began


async def floor(rig: Rig, name: str) -> dict[str, float]:
    """The steps of a spawn that any tool must take, with no Pinard around them."""
    worktree = ("git", "worktree", "add", "-q", "-b", name, str(rig.site.folder / name))
    pane = ("tmux", "-L", f"pinard-{rig.site.vignoble.name}", "new-session", "-d", "-s", name, "cat", "-")
    return {
        "Floor: `git worktree add`": await command_time(rig, *worktree),
        "Floor: `tmux new-session`": await command_time(rig, *pane),
        "Floor: starting the agent": await agent_time(rig),
    }


async def measure(rig: Rig) -> list[Figure]:
    seconds: defaultdict[str, list[float]] = defaultdict(list)
    await spare_is_warm(rig.site)
    for number in range(SESSIONS):
        task = f"Task {number:03}"
        seconds[SPAWN].append(await to_prompt(rig, rig.slack.command(LEAD, f"spawn api {task}"), task))
        root = await settled(rig, task, turns=1)
        for reply in range(REPLIES):
            text = f"Reply {reply} in session {number:03}"
            seconds[REPLY].append(await to_prompt(rig, rig.slack.say(LEAD, text, thread=root), text))
            await settled(rig, task, turns=reply + 2)
        for name, took in (await floor(rig, f"floor-{number}")).items():
            seconds[name].append(took)
    times = [Figure(name, "ms", [s * 1000 for s in seconds[name]], TARGET_MS.get(name)) for name in seconds]
    memory = rig.resident_megabytes()
    return times + [Figure(f"Memory: {name}", "MB", memory[name], TARGET_MB, each=True) for name in memory]


async def main() -> int:
    load = os.getloadavg()[0]
    async with running(max_workers=SESSIONS) as rig:
        figures = await measure(rig)
    return report(figures, load)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
