"""`python -m benchmarks.soak --minutes 60`. It exits with 1 if anything grew."""

import argparse
import asyncio
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import psutil

from benchmarks.rig import MB
from benchmarks.scale import census
from benchmarks.scale.fleet import Fleet, Member, fleet
from benchmarks.soak import probe
from benchmarks.soak.growth import MEMORY, Trend, trend
from tests.support.site import eventually


async def tasks_of(process: psutil.Process, probes: Path) -> int:
    answer = probes / str(process.pid)
    answer.unlink(missing_ok=True)
    process.send_signal(probe.SIGNAL)
    return int(await eventually(lambda: answer.exists() and answer.read_text(), f"{process} has counted"))


async def sample(process: psutil.Process, probes: Path) -> dict[str, float]:
    found = {
        MEMORY: process.memory_info().rss / MB,
        "descriptors": process.num_fds(),
        "sockets": len(process.net_connections("all")),
        "threads": process.num_threads(),
    }
    if process.name().startswith("python"):
        found["tasks"] = await tasks_of(process, probes)
    return found


async def long_lived(team: Fleet, resident: Member) -> dict[str, psutil.Process]:
    """They are found once, so a process that dies and is replaced fails the soak."""
    passing = (census.WORKER, census.AGENT, "other")
    found = {
        role if len(members) == 1 else f"{role} {number}": process
        for role, members in sorted(census.processes(team.site).items())
        for number, process in enumerate(members, start=1)
        if role not in passing
    }
    return found | {census.WORKER: psutil.Process((await team.site.session(resident.id)).worker_pid)}


async def one_round(team: Fleet, resident: Member) -> None:
    member = await team.spawn(commits=True)
    for each in (member, resident):
        await team.reply(each)
        await team.click(each)
    await team.merge(member)


async def soak(seconds: float, pace: float, probes: Path) -> tuple[list[Trend], int]:
    """The trends, and the number of rounds."""
    shutil.copy(probe.__file__, probes / "sitecustomize.py")
    series: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    async with fleet(workers=4, env={"PYTHONPATH": str(probes)}) as team:
        resident = await team.spawn(commits=False)
        watched, end = await long_lived(team, resident), time.monotonic() + seconds
        while (began := time.monotonic()) < end:
            await one_round(team, resident)
            await asyncio.sleep(began + pace - time.monotonic())
            for name, process in watched.items():
                for quantity, value in (await sample(process, probes)).items():
                    series[name, quantity].append(value)
            count = series["all", "processes"]
            count.append(sum(map(len, census.processes(team.site).values())))
            memory = ", ".join(f"{name} {series[name, MEMORY][-1]:.1f}" for name in watched)
            print(f"Round {len(count)}, MB: {memory}", file=sys.stderr, flush=True)
    return [trend(*key, samples) for key, samples in series.items()], len(count)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--pace", type=float, default=15, help="seconds from one round to the next")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="pinard-probes-") as probes:
        trends, rounds = asyncio.run(soak(options.minutes * 60, options.pace, Path(probes)))
    print("| Process | Quantity | Second quarter | Last quarter | Allowed growth |\n|---|---|--:|--:|--:|")
    print(*(each.row for each in trends), sep="\n")
    grew = [f"{each.process} ({each.quantity})" for each in trends if each.grew]
    print(f"\n{rounds} rounds in {options.minutes:g} minutes. Load average: {os.getloadavg()[2]:.2f}.")
    print(f"Grew: {', '.join(grew)}." if grew else "Nothing grew.")
    return int(bool(grew))


if __name__ == "__main__":
    sys.exit(main())
