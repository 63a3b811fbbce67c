"""`python -m benchmarks.burst`: twenty confined spawns at once, and the memory that their sessions take."""

import asyncio
import contextlib
import os
import statistics
import sys
import time
from collections import defaultdict

import psutil

from benchmarks.figures import Figure, arguments, report
from benchmarks.latency import FLOOR, floor
from benchmarks.rig import INSTANT_AGENT, MB, Rig, running, spare_is_warm
from benchmarks.scale import census
from pinard_core.model.sessions import Session
from tests.journeys.slack.talk import LEAD
from tests.support.site import PATIENCE, Site

SESSIONS, ROUNDS = 20, 3
BRIEF_SESSIONS = 2
TARGET_TIMES, TARGET_MB = 3, 450
_TASK = "Burst task"


async def floors(rig: Rig, count: int, name: str) -> list[float]:
    return [
        seconds
        for number in range(count)
        async for step, seconds in floor(rig, f"{name}-{number}")
        if step == FLOOR
    ]


async def burst(rig: Rig, count: int) -> float:
    """From the first command until the last agent has its prompt."""
    began = time.monotonic()
    await asyncio.gather(*(rig.slack.command(LEAD, f"spawn api {_TASK} {n}") for n in range(count)))
    return max([await rig.prompted(_TASK) for _ in range(count)]) - began


def proportional_megabytes(site: Site) -> dict[str, float]:
    """By role. A page that several processes share counts once. Agents and tmux are left out."""
    sizes: defaultdict[str, float] = defaultdict(float)
    for role, members in census.processes(site).items():
        for process in members if role != "tmux" else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                # `cat` is in the floor's panes.
                if process.name() != "cat" and not _is_agent(process):
                    sizes[role] += process.memory_full_info().pss / MB
    return sizes


def _is_agent(process: psutil.Process) -> bool:
    """Its sandbox has the same arguments, and is Pinard's."""
    return str(INSTANT_AGENT) in process.cmdline() and process.name() != "bwrap"


def _rests(session: Session) -> bool:
    return bool(session.worker_pid and session.last_turn and not session.busy)


async def one_round(count: int) -> dict[str, float]:
    """A new installation each time. Floors are taken before and after, as the machine's load may change."""
    async with running(defaults=True, published_limits=True, max_workers=count) as rig:
        view = rig.site.view
        await spare_is_warm(rig.site)
        each = await floors(rig, count // 2, "before")
        took = await burst(rig, count)
        await view.until(lambda: sum(map(_rests, view.live(Session).values())) == count, PATIENCE)
        await spare_is_warm(rig.site)
        memory = proportional_megabytes(rig.site)
        each += await floors(rig, count // 2, "after")
    return {"floors": count * statistics.median(each) * 1000, "burst": took * 1000} | memory


async def main(brief: bool) -> int:
    load, count = os.getloadavg()[0], BRIEF_SESSIONS if brief else SESSIONS
    rounds = [await one_round(count) for _ in range(1 if brief else ROUNDS)]
    base = Figure(f"{count} floors", "ms", [one.pop("floors") for one in rounds])
    figures = [
        base,
        Figure(f"{count} spawns at once", "ms", [one.pop("burst") for one in rounds], TARGET_TIMES, base=base),
        Figure("Memory: all of Pinard", "MB", [sum(one.values()) for one in rounds], TARGET_MB, each=True),
        *(Figure(f"Memory: {role}", "MB", [one.get(role, 0) for one in rounds]) for role in sorted(rounds[0])),
    ]
    return report(figures, load, brief=brief)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(arguments(__doc__).parse_args().brief)))
