"""`python -m benchmarks.workspaces`: a confined spawn on a large repository, and after a slow set-up."""

import asyncio
import os
import random
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.figures import Figure, arguments, report
from benchmarks.latency import command_time, settled, to_prompt
from benchmarks.rig import Rig, running, spare_is_warm
from tests.journeys.slack.talk import LEAD
from tests.support.site import Site

FILES_A_FOLDER = 100
LINES_A_FILE = 60
# Files that change on the default branch between the preparing of a workspace and its spawn.
CHANGED = 10


@dataclass(frozen=True)
class Size:
    files: int
    set_up_seconds: int
    rounds: int


FULL, BRIEF = Size(30_000, 10, 5), Size(100, 0, 1)


def source_files(count: int) -> Iterator[tuple[str, str]]:
    chance = random.Random(1)
    for number in range(count):
        lines = (f"value_{line} = {chance.getrandbits(64)}\n" for line in range(LINES_A_FILE))
        yield f"src/{number // FILES_A_FOLDER}/{number}.py", "".join(lines)


def fill(site: Site, count: int) -> None:
    for name, text in source_files(count):
        (file := site.repo / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    site.git("add", "--all")
    site.git("-c", "gc.auto=0", "commit", "-qm", "Add the sources")
    site.git("gc", "-q")


def move_on(site: Site, number: int) -> None:
    for name, text in source_files(CHANGED):
        (site.repo / name).write_text(f"{text}round = {number}\n")
    site.git("commit", "-qam", f"Round {number}")


async def spawn(rig: Rig, task: str) -> float:
    """In milliseconds. It returns once the next workspace is prepared."""
    seconds = await to_prompt(rig, rig.slack.command(LEAD, f"spawn api {task}"), task)
    await settled(rig, task, turns=1)
    return seconds * 1000


async def worktree_add(rig: Rig, name: str) -> float:
    site = rig.site
    seconds = await command_time(rig, "git", "-C", str(site.repo), "worktree", "add", "-q", f"../{name}")
    await asyncio.to_thread(shutil.rmtree, site.folder / name)
    return seconds * 1000


async def large(size: Size) -> list[Figure]:
    async with running(defaults=True, max_workers=size.rounds + 1) as rig:
        await asyncio.to_thread(fill, rig.site, size.files)
        await spare_is_warm(rig.site)
        first, floors, spawns = await spawn(rig, "The first task"), [], []
        for number in range(size.rounds):
            floors.append(await worktree_add(rig, f"floor-{number}"))
            await asyncio.to_thread(move_on, rig.site, number)
            spawns.append(await spawn(rig, f"Task {number:03}"))
    floor, files = Figure("`git worktree add`", "ms", floors), f"{size.files:,} files"
    return [
        floor,
        Figure(f"{files}: the first spawn", "ms", [first], base=floor),
        Figure(f"{files}: later spawns", "ms", spawns, 0.4, base=floor),
    ]


async def slow(size: Size) -> list[Figure]:
    vigne = {"post_create": [f"sleep {size.set_up_seconds}; mkdir deps; cp uv.lock deps"]}
    async with running(defaults=True, max_workers=size.rounds + 1, vigne=vigne) as rig:
        for name, text in ((".gitignore", "deps/\n"), ("uv.lock", "version = 1\n")):
            rig.site.commit(name, text)
        await asyncio.to_thread(fill, rig.site, FILES_A_FOLDER)
        await spare_is_warm(rig.site)
        first, spawns = await spawn(rig, "The first task"), []
        for number in range(size.rounds):
            await asyncio.to_thread(move_on, rig.site, number)
            spawns.append(await spawn(rig, f"Task {number:03}"))
    project = f"A set-up of {size.set_up_seconds} s"
    return [
        Figure(f"{project}: the first spawn", "ms", [first]),
        Figure(f"{project}: later spawns", "ms", spawns, 1000),
    ]


async def main(brief: bool) -> int:
    size, load = BRIEF if brief else FULL, os.getloadavg()[0]
    return report([*await large(size), *await slow(size)], load, brief=brief)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(arguments(__doc__).parse_args().brief)))
