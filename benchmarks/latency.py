"""`python -m benchmarks.latency`: the chat and the command line, each against its floor; and memory."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable
from pathlib import Path

from benchmarks import peer
from benchmarks.figures import Figure, arguments, report
from benchmarks.rig import Rig, running, spare_is_warm, workspace_is_prepared
from pinard_core.model.sessions import Session
from tests.journeys.slack.talk import LEAD, answers
from tests.standins.slack import Message
from tests.support.site import PATIENCE

ROUNDS = 15
REPLIES = 2
COMMANDS = 2
# The peer takes seconds, so it joins only one round in this many.
PEER_EVERY = 3
TARGET_MB = 80

FLOOR, BARE = "Floor", "Bare start"
SPAWN, REPLY = "Slash command to first prompt", "Thread reply to prompt"
RESTED_REPLY = "The same, to a session that is idle"
HELP, STATUS = "`pinard --help`", "`pinard status`"
PEER_SPAWN, PEER_REPLY = "Peer: request to first prompt", "Peer: message to prompt"
STEPS = ("Floor: `git worktree add`", "Floor: `tmux new-session`", "Floor: starting the agent")
# The table's rows: what each is compared with, and how many times that it may take.
ROWS: dict[str, tuple[str | None, float | None]] = {
    **dict.fromkeys((FLOOR, *STEPS), (None, None)),
    SPAWN: (FLOOR, 2),
    REPLY: (FLOOR, 0.3),
    RESTED_REPLY: (FLOOR, None),
    PEER_SPAWN: (FLOOR, None),
    PEER_REPLY: (FLOOR, None),
    BARE: (None, None),
    HELP: (BARE, 5),
    STATUS: (BARE, 20),
}
PINARD = str(Path(sys.executable).with_name("pinard"))
PROGRAMS = {BARE: (sys.executable, "-c", "pass"), HELP: (PINARD, "--help"), STATUS: (PINARD, "status")}

Samples = AsyncIterator[tuple[str, float]]


async def to_prompt(rig: Rig | peer.Peer, saying: Awaitable[object], text: str) -> float:
    began = time.monotonic()
    await saying
    return await rig.prompted(text) - began


async def settled(rig: Rig, task: str, turns: int) -> Message:
    """The task's root message, once its thread has every answer and all is ready for the next spawn."""
    slack = rig.slack
    root = await slack.until(lambda: next((m for m in slack.messages() if task in m), None))
    await slack.until(lambda: len(answers(slack, root, "Done.")) == turns)
    await spare_is_warm(rig.site)
    await workspace_is_prepared(rig.site)
    return root


async def command_time(rig: Rig, *argv: str) -> float:
    def run() -> float:
        began = time.monotonic()
        subprocess.run(argv, cwd=rig.site.root, env=rig.site.env, stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - began

    return await asyncio.to_thread(run)


async def agent_time(rig: Rig) -> float:
    call = json.dumps({"id": 1, "method": "session/prompt", "params": "floor"})
    began = time.monotonic()
    await asyncio.to_thread(
        subprocess.run, rig.agent, input=call, env=rig.site.env, text=True, capture_output=True, check=True
    )
    return await rig.prompted("floor") - began


async def floor(rig: Rig, name: str) -> Samples:
    """The steps of a spawn that any tool must take, with no Pinard around them."""
    site = rig.site
    worktree = ("git", "-C", str(site.repo), "worktree", "add", "-q", "-b", name, str(site.folder / name))
    pane = ("tmux", "-L", f"pinard-{site.vignoble.name}", "new-session", "-d", "-s", name, "cat", "-")
    steps = [await command_time(rig, *worktree), await command_time(rig, *pane), await agent_time(rig)]
    for sample in zip((FLOOR, *STEPS), (sum(steps), *steps), strict=True):
        yield sample


async def session(rig: Rig, task: str) -> Samples:
    yield SPAWN, await to_prompt(rig, rig.slack.command(LEAD, f"spawn api {task}"), task)
    root = await settled(rig, task, turns=1)
    for reply in range(REPLIES):
        text = f"Reply {reply} after {task.lower()}"
        yield REPLY, await to_prompt(rig, rig.slack.say(LEAD, text, thread=root), text)
        await settled(rig, task, turns=reply + 2)
    # The answer is posted while the turn's checkpoint is being made, so those replies waited for that.
    view, text = rig.site.view, f"Last reply after {task.lower()}"
    await view.until(lambda: not any(each.busy for each in view.live(Session).values()), PATIENCE)
    await rig.slack.until(lambda: "Ready for more" in root)
    yield RESTED_REPLY, await to_prompt(rig, rig.slack.say(LEAD, text, thread=root), text)
    await settled(rig, task, turns=REPLIES + 2)


async def peer_session(other: peer.Peer, task: str) -> Samples:
    yield PEER_SPAWN, await to_prompt(other, other.spawn(task), task)
    for reply in range(REPLIES):
        await other.settled()
        text = f"Reply {reply} after {task.lower()}"
        yield PEER_REPLY, await to_prompt(other, other.send(text), text)
    await other.end()


async def command_line(rig: Rig) -> Samples:
    for name, argv in [*PROGRAMS.items()] * COMMANDS:
        yield name, await command_time(rig, *argv)


def compared(milliseconds: dict[str, list[float]]) -> list[Figure]:
    figures: dict[str, Figure] = {}
    for name, (base, times) in ROWS.items():
        if name in milliseconds:
            figures[name] = Figure(
                name, "ms", milliseconds[name], times, base=figures[base] if base else None
            )
    return [*figures.values()]


async def measure(rig: Rig, other: peer.Peer | None, rounds: int) -> list[Figure]:
    """Each round samples everything, so that a change in load falls on both sides of a ratio."""
    milliseconds: defaultdict[str, list[float]] = defaultdict(list)
    await spare_is_warm(rig.site)
    for number in range(rounds):
        task = f"Task {number:03}"
        parts = [session(rig, task), floor(rig, f"floor-{number}"), command_line(rig)]
        if other and number % PEER_EVERY == 0:
            parts.append(peer_session(other, task))
        for part in parts:
            async for name, seconds in part:
                milliseconds[name].append(seconds * 1000)
    memory = rig.resident_megabytes()
    sizes = [Figure(f"Memory: {name}", "MB", memory[name], TARGET_MB, each=True) for name in memory]
    return compared(milliseconds) + sizes


async def main(with_peer: bool, brief: bool) -> int:
    load = os.getloadavg()[0]
    beside = peer.running() if with_peer else contextlib.nullcontext()
    async with running(defaults=True, max_workers=ROUNDS) as rig, beside as other:
        figures = await measure(rig, other, 1 if brief else ROUNDS)
    return report(figures, load, brief=brief)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument(
        "--peer", action="store_true", help="install cli-agent-orchestrator, and measure it too"
    )
    given = parser.parse_args()
    if given.peer:
        peer.install_and_isolate()
    sys.exit(asyncio.run(main(given.peer, given.brief)))
