"""`python -m benchmarks.sizes`: four jobs, each at a size and at ten times that size."""

import argparse
import asyncio
import contextlib
import os
import secrets
import shutil
import sys
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.asks import opened
from benchmarks.figures import Figure, report
from benchmarks.rig import scratch_site, workspace_is_prepared
from benchmarks.workspaces import fill
from pinard_core.features.merges.model.batches import MergeCard
from pinard_core.model.asks import Ask
from pinard_core.model.sessions import Session
from pinard_core.sandbox.selftest import obstacle
from tests.support import floods
from tests.support.site import Site, eventually

GROWTH = 10
CARD_FILES = 100
ASK_MS = 1000


@dataclass(frozen=True)
class Size:
    """The smaller of each pair."""

    files: int
    untracked: int
    requests: int
    rounds: int


FULL, BRIEF = Size(3_000, 1_000, 20, 3), Size(100, 100, 20, 1)


@dataclass
class Timed:
    """One job at one size, in milliseconds."""

    name: str
    samples: list[float]
    floor_name: str
    floors: list[float]


@contextlib.asynccontextmanager
async def installation(files: int) -> AsyncIterator[Site]:
    async with scratch_site() as site:
        if cause := await obstacle(site.env):
            raise RuntimeError(cause)
        site.use_defaults()
        await asyncio.to_thread(fill, site, files)
        await site.up()
        yield site


def since(began: float) -> float:
    return (time.monotonic() - began) * 1000


async def git_time(site: Site, folder: Path, *commands: str) -> float:
    def run() -> float:
        began = time.monotonic()
        for command in commands:
            site.git(*command.split(), cwd=folder)
        return since(began)

    return await asyncio.to_thread(run)


async def held(site: Site, id: str, before: str, after: str = "") -> int:
    """Have the agent obey `before`, and wait. It goes on to `after` once the returned gate is released."""
    os.mkfifo(gate := site.shared / f"gate-{secrets.token_hex(4)}")
    await site.send(id, f"{before}\n!wait {gate}\n{after}")
    opening: int = await eventually(partial(opened, gate))
    return opening


def release(gate: int) -> float:
    began = time.monotonic()
    os.write(gate, b"go")
    os.close(gate)
    return began


async def at_rest(site: Site, id: str) -> Session:
    session: Session = await site.session(id, lambda session: session.last_turn and not session.busy)
    return session


async def merge_card(site: Site, id: str, files: int, rounds: int) -> Timed:
    timed = Timed(f"A {CARD_FILES}-file merge card, {files:,} files", [], "`git diff`", [])
    folder = Path((await at_rest(site, id)).workspace)
    for number in range(rounds):
        edit = f"sed -i '1~10s/$/ + {number}/' src/0/*.py; git commit -qam 'Round {number}'"
        gate = await held(site, id, f"!do {edit}")
        head = site.git("rev-parse", "HEAD", cwd=folder).strip()
        began = release(gate)
        await site.ask("needs_approval", partial(is_for, head))
        timed.samples.append(since(began))
        await at_rest(site, id)
        timed.floors.append(await git_time(site, folder, f"diff {head}~{number + 1} {head}"))
    return timed


def is_for(commit: str, ask: Ask) -> bool:
    return MergeCard.of(ask).commit == commit


async def checkpoint(site: Site, id: str, files: int, rounds: int) -> Timed:
    timed = Timed(f"A turn's checkpoint, {files:,} files", [], "`git stash create`", [])
    for number in range(rounds):
        gate = await held(site, id, f"!do echo {number} >> src/0/0.py; echo {number} > draft.txt")
        await site.session(id, busy=True)
        began = release(gate)
        session = await at_rest(site, id)
        timed.samples.append(since(began))
        timed.floors.append(await git_time(site, Path(session.workspace), "stash create"))
    return timed


def write_files(folder: Path, count: int) -> None:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.txt").write_text(f"{secrets.token_hex(16)}\n")


async def diff(site: Site, id: str, count: int, rounds: int) -> Timed:
    """Each sample has new files, so git has none of them yet."""
    timed = Timed(f"`pinard diff`, {count:,} untracked files", [], "`git add` and `git diff`", [])
    folder = Path((await at_rest(site, id)).workspace)
    new = folder / "new"
    for _ in range(rounds):
        await asyncio.to_thread(write_files, new, count)
        began = time.monotonic()
        listed = await site.pinard("diff", id)
        timed.samples.append(since(began))
        if listed.out.count("new/") != count:
            raise RuntimeError(f"`pinard diff` did not list {count} new files: {listed.out[-200:]}")
        await asyncio.to_thread(shutil.rmtree, new)
        await asyncio.to_thread(write_files, new, count)
        timed.floors.append(await git_time(site, folder, "add new", "diff --cached --numstat"))
        await asyncio.to_thread(site.git, "rm", "-rqf", "new", cwd=folder)
    return timed


async def on_repository(size: Size, times: int) -> list[Timed]:
    files = size.files * times
    async with installation(files) as site:
        id = await site.spawn("!say Ready")
        await at_rest(site, id)
        # Or the next workspace would be checked out beside the samples.
        await workspace_is_prepared(site)
        return [
            await merge_card(site, id, files, size.rounds),
            await checkpoint(site, id, files, size.rounds),
            await diff(site, id, size.untracked * times, size.rounds),
        ]


async def beside_floods(size: Size) -> list[Timed]:
    found = []
    async with scratch_site() as site:
        site.shared.mkdir()
        agents = {**site.config["agents"], "flood": {"command": floods.agent(site.folder / "flood.jsonl")}}
        await site.up(agents=agents)
        quiet, noisy = await site.spawn("!say Ready"), await site.spawn("[]", agent="flood")
        for count in (size.requests, size.requests * GROWTH):
            found.append(timed := Timed(f"An ask beside {count} requests", [], "", []))
            for _ in range(size.rounds):
                timed.samples.append(await ask_beside(site, quiet, noisy, count))
    return found


async def ask_beside(site: Site, quiet: str, noisy: str, count: int) -> float:
    await asyncio.gather(at_rest(site, quiet), at_rest(site, noisy))
    gate = await held(site, quiet, "", "!run touch quiet")
    await site.send(noisy, floods.task(count))
    await site.ask("permission", lambda ask: ask.session == noisy)
    began = release(gate)
    await site.ask("permission", lambda ask: ask.session == quiet)
    took = since(began)
    await asyncio.gather(site.interrupt(quiet), site.interrupt(noisy))
    await eventually(lambda: not site.asks("permission"), "the requests are withdrawn")
    return took


def compared(small: Timed, large: Timed) -> list[Figure]:
    """Each size beside its floor, and then the larger beside the smaller."""
    figures = []
    for timed in (small, large):
        floor = Figure(timed.floor_name, "ms", timed.floors) if timed.floors else None
        figures.append(Figure(timed.name, "ms", timed.samples, base=floor))
    smaller = Figure("the smaller size", "ms", small.samples)
    return [*figures, Figure(f"{large.name}: growth", "ms", large.samples, GROWTH, base=smaller)]


async def main(size: Size) -> int:
    load = os.getloadavg()[0]
    pairs = list(zip(await on_repository(size, 1), await on_repository(size, GROWTH), strict=True))
    few, many = await beside_floods(size)
    figures = [figure for pair in (*pairs, (few, many)) for figure in compared(*pair)]
    if size == FULL:
        figures.append(Figure(f"{many.name}: the slowest", "ms", many.samples, ASK_MS, each=True))
    return report(figures, load)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brief", action="store_true", help="up to 1,000 files, and one sample of each")
    sys.exit(asyncio.run(main(BRIEF if parser.parse_args().brief else FULL)))
