"""All the measurements, at one size."""

import asyncio
import contextlib
import itertools
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.rig import MB
from benchmarks.scale import census, history
from benchmarks.scale.fleet import Fleet, Member, fleet
from benchmarks.scale.hosts import on_hosts
from pinard_core.model.sessions import Runtime, Session
from tests.support.hosts import Estate
from tests.support.site import PATIENCE, eventually

# One session in this many has a merge request open.
WITH_WORK = 4


@dataclass(frozen=True)
class Size:
    live: int
    ended: int
    samples: int = 300
    restarts: int = 3
    idle_seconds: float = 60
    # The most seconds to wait for the processes to come to rest, between two steps.
    rests: int = 30


@dataclass
class Findings:
    size: Size
    seconds: dict[str, list[float]] = field(default_factory=dict)
    # By operation: processor seconds for one, by role.
    costs: dict[str, dict[str, float]] = field(default_factory=dict)
    # By role: the highest of any of its processes.
    megabytes: Counter[str] = field(default_factory=Counter)
    left_when_parked: int = 0


class Trial:
    def __init__(self, team: Fleet, size: Size) -> None:
        self._team, self._site, self._size = team, team.site, size
        self.found = Findings(size)

    async def run(self) -> None:
        await self._make_history()
        async with on_hosts(self._team, self._size.live) as estate:
            await self._at_rest()
            await self._measure(await self._populate(estate))

    async def _populate(self, estate: Estate) -> list[Member]:
        team, live = self._team, self._size.live
        async with self._costing("spawn", live):
            members = [await team.spawn(commits=number % WITH_WORK == 0) for number in range(live)]
        for request in (requests := estate.api.merge_requests.values()):
            estate.api.run_pipeline(request, "success")
        await eventually(lambda: len(self._site.asks("needs_approval")) == len(requests), "all are green")
        await self._at_rest()
        return members

    async def _measure(self, members: list[Member]) -> None:
        team, size, seconds = self._team, self._size, self.found.seconds
        for name, operation in (("reply", team.reply), ("click", team.click)):
            async with self._costing(name, size.samples):
                turns = itertools.islice(itertools.cycle(members), size.samples)
                seconds[name] = [await operation(member) for member in turns]
        async with self._costing("idle", size.idle_seconds):
            await asyncio.sleep(size.idle_seconds)
        seconds["daemon"] = [await self._kill_daemon(members[0]) for _ in range(size.restarts)]
        seconds["up"] = [await self._restart(members[0]) for _ in range(size.restarts)]
        self._weigh()
        self.found.left_when_parked = await self._park()

    async def _make_history(self) -> None:
        first = await self._team.spawn(commits=True)
        await self._team.click(first)
        await self._team.merge(first)
        await history.shown_as_ended(self._site, first.id)
        await self._site.stop()
        await history.multiply(self._site, first.id, self._size.ended)

    @contextlib.asynccontextmanager
    async def _costing(self, name: str, count: float) -> AsyncIterator[None]:
        print(f"{time.strftime('%X')} {self._size.live} sessions: {name}", file=sys.stderr)
        before = census.processor_seconds(self._site)
        yield
        spent = census.processor_seconds(self._site) - before
        self.found.costs[name] = {role: seconds / count for role, seconds in spent.items()}
        self._weigh()
        await self._at_rest()

    async def _at_rest(self) -> None:
        """So that no step pays for the one before it. If it gives up, the figures show why."""
        for _ in range(self._size.rests):
            before = census.processor_seconds(self._site)
            await asyncio.sleep(1)
            if (census.processor_seconds(self._site) - before).total() < 0.2:
                return

    def _weigh(self) -> None:
        for role, processes in census.processes(self._site).items():
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    self.found.megabytes |= {role: process.memory_info().rss / MB}

    async def _kill_daemon(self, member: Member) -> float:
        """From kill -9 until a click made just after it has reached the agent."""
        request = await self._team.request(member)
        await self._at_rest()
        pid, began = self._site.pid("daemon"), time.monotonic()
        os.kill(pid, signal.SIGKILL)
        return await self._team.allow(request) - began

    async def _restart(self, member: Member) -> float:
        """From starting `pinard up`, with only workers running, until a click has reached the agent."""
        request = await self._team.request(member)
        await self._site.stop()
        slack, began = self._team.slack, time.monotonic()
        await slack.until(lambda: not slack.open_sockets)
        starting = asyncio.create_task(self._team.up())
        await slack.until(lambda: slack.open_sockets, PATIENCE)
        took = await self._team.allow(request) - began
        await starting
        await self._at_rest()
        return took

    async def _park(self) -> int:
        """How many processes the sessions still have once all are parked."""
        view = self._site.view
        workers = [psutil.Process(session.worker_pid) for session in view.live(Session).values()]
        own = {process for worker in workers for process in (worker, *worker.children(recursive=True))}
        self._site.configure(park_seconds=0.1)
        await view.until(lambda: all(s.runtime is Runtime.STOPPED for s in view.live(Session).values()), 300)
        await self._at_rest()
        workspaces = {Path(session.workspace) for session in view.live(Session).values()}
        running = itertools.chain.from_iterable(census.processes(self._site).values())
        return sum(each in own or Path(each.info["cwd"] or "/") in workspaces for each in running)


async def measure(size: Size) -> Findings:
    async with fleet(workers=size.live) as team:
        await (trial := Trial(team, size)).run()
    return trial.found
