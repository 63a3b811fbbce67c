"""Takes the samples: each step, through each interface that has its verb."""

import asyncio
import contextlib
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import psutil

from benchmarks.rig import scratch_site
from benchmarks.verbs.interfaces import (
    CommandBox,
    CommandLine,
    Discord,
    Interface,
    Slack,
    takes,
)
from benchmarks.verbs.stage import ADMIN, Scene, Size, set_up
from benchmarks.verbs.steps import STEPS, Step
from tests.journeys.surfaces.team import strictly
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack
from tests.support.browser import Dashboard
from tests.support.site import PATIENCE, Site


class Sample(NamedTuple):
    ms: float
    processor_ms: float


@dataclass
class Findings:
    # By the step's title, then by interface.
    samples: dict[str, dict[str, list[Sample]]] = field(default_factory=dict)
    bare_starts: list[Sample] = field(default_factory=list)


class Walker:
    def __init__(self, site: Site, interfaces: Sequence[Interface], pids: Sequence[int]) -> None:
        self._site, self._interfaces = site, interfaces
        self._processes = [*map(psutil.Process, pids)]
        self.found = Findings({step.title: defaultdict(list) for step in STEPS})

    async def through_each(self) -> None:
        for interface in self._interfaces:
            await self._walk([(step, interface) for step in STEPS if takes(interface, step)])

    async def through_any(self) -> None:
        """One walk, in which the interfaces take turns."""
        offers = ([each for each in self._interfaces if takes(each, step)] for step in STEPS)
        await self._walk([(STEPS[place], able[place % len(able)]) for place, able in enumerate(offers)])

    async def _walk(self, route: Sequence[tuple[Step, Interface]]) -> None:
        scene = Scene(self._site)
        for step, interface in route:
            if step.before:
                await step.before(scene)
            try:
                sample = await self._timed(interface.run(step, step.words(scene)))
            except Exception as error:
                error.add_note(f"{interface.name}: {step.line}")
                raise
            self.found.samples[step.title][interface.name].append(sample)
            if step.after:
                await step.after(scene)
            if interface.surface == "cli":
                self.found.bare_starts.append(await self._timed(self._bare_start()))
        await scene.cleared()

    async def _bare_start(self) -> None:
        await (await asyncio.create_subprocess_exec(sys.executable, "-c", "pass", env=self._site.env)).wait()

    async def _timed(self, work: Awaitable[None]) -> Sample:
        spent, began = self._processor_seconds(), time.perf_counter()
        await asyncio.wait_for(work, 5 * PATIENCE)
        return Sample(1000 * (time.perf_counter() - began), 1000 * (self._processor_seconds() - spent))

    def _processor_seconds(self) -> float:
        """Of the commands that have ended, and of the components with what they have waited for."""
        commands = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        return commands + sum(sum(process.cpu_times()[:4]) for process in self._processes)


async def measure(size: Size, *, brief: bool) -> Findings:
    async with (
        strictly(FakeSlack()) as slack,
        strictly(FakeDiscord()) as discord,
        scratch_site() as site,
        contextlib.AsyncExitStack() as stack,
    ):
        await set_up(site, slack, discord, size)
        stack.push_async_callback((dashboard := Dashboard(site)).close)
        page = await dashboard.open("/command", person=ADMIN)
        pids = [dashboard.process.pid, *map(site.pid, ("daemon", "bot", "bus"))]
        walker = Walker(site, [CommandLine(site), Slack(slack), Discord(discord), CommandBox(page)], pids)
        for _ in range(size.rounds):
            await (walker.through_any() if brief else walker.through_each())
    return walker.found
