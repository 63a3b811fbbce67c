"""Carries out a round's faults. One counts only if it was seen to happen while someone waited on Pinard."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Callable, Iterator

import psutil

from benchmarks.campaign import table
from benchmarks.campaign.history import Struck
from benchmarks.campaign.plan import WAYS, Fault
from benchmarks.campaign.points import POINTS
from benchmarks.campaign.stage import Stage

_SIGNALS = {"kill": signal.SIGKILL, "term": signal.SIGTERM}
_LOOK_SECONDS = 0.05
# For a victim to exist, or for Pinard to reach a trap.
_CHANCE_SECONDS = 25
# For the next turn, which may itself need a fault to end.
_STEP_SECONDS = 3
_MOST_PENDING = 8


class Injector:
    def __init__(self, stage: Stage, waiting: Callable[[], list[str]]) -> None:
        """`waiting` gives, for each person who waits on Pinard, the way in which their session starts."""
        self._stage = stage
        self._waiting = waiting
        self._began = self.last_struck = time.monotonic()
        self._pending: set[tuple[str, str]] = set()
        # A cluster of three serves with one node lost, and no more.
        self._one_node = asyncio.Lock()
        self.struck: list[Struck] = []

    async def run(self, faults: Iterator[Fault], wanted: int) -> None:
        async with asyncio.TaskGroup() as tasks:
            while len(self.struck) < wanted:
                await self._set_off(next(faults), wanted, tasks)

    async def _set_off(self, fault: Fault, wanted: int, tasks: asyncio.TaskGroup) -> None:
        """Faults overlap, but no more are under way than are still wanted."""
        key = (fault.kind, fault.target)

        def has_room() -> bool:
            missing = wanted - len(self.struck)
            return key not in self._pending and len(self._pending) < min(_MOST_PENDING, missing)

        await self._wait(lambda: has_room() or len(self.struck) >= wanted)
        due = self._steps() + fault.steps
        await self._wait(lambda: self._steps() >= due or not has_room(), _STEP_SECONDS * fault.steps)
        if has_room():
            self._pending.add(key)
            tasks.create_task(self._strike(fault)).add_done_callback(lambda _: self._pending.remove(key))

    def _steps(self) -> int:
        log = self._stage.deeds.read_bytes()
        return log.count(b'"began"') + log.count(b'"finished"')

    async def _wait(
        self, seen: Callable[[], object], seconds: float = float("inf"), pause: float = _LOOK_SECONDS
    ) -> bool:
        deadline = time.monotonic() + seconds
        while not (found := seen()) and time.monotonic() < deadline:
            await asyncio.sleep(pause)
        return bool(found)

    async def _strike(self, fault: Fault) -> None:
        match fault.kind, fault.target:
            case "kill" | "term" | "pause", "node":
                way = self._lose_node
            case "kill" | "term", _:
                way = self._signal
            case "pause", _:
                way = self._pause
            case "crash", _:
                way = self._crash
            case "power cut", _:
                way = self._cut_power
            case "cut", "slack" | "discord":
                way = self._cut_chat
            case "cut", "desktop":
                way = self._cut_desktop
            case "cut", _:
                way = self._cut
            case _:
                way = self._fail_call
        with contextlib.suppress(psutil.NoSuchProcess):
            await way(fault)

    def _now(self, fault: Fault) -> Struck:
        at, ways = round(time.monotonic() - self._began, 2), self._waiting()
        in_play = [each for each in self._stage.round.features if each not in WAYS or each in ways]
        return Struck(fault.kind, fault.target, at, len(ways), in_play, time.strftime("%H:%M:%S"))

    def _count(self, struck: Struck) -> None:
        self.last_struck = time.monotonic()
        with (self._stage.site.folder / "faults.log").open("a") as log:
            print(struck.clock, struck.kind, struck.target, file=log)
        if struck.in_flight:
            self.struck.append(struck)

    async def _victim(self, role: str, choice: int) -> psutil.Process | None:
        found: list[psutil.Process] = []

        def look() -> bool:
            running = table.processes(self._stage.site.folder)
            found.extend(p for name, p in running if name == role and p.status() != psutil.STATUS_STOPPED)
            return bool(found)

        return found[choice % len(found)] if await self._wait(look, _CHANCE_SECONDS, 0.5) else None

    async def _signal(self, fault: Fault) -> None:
        if victim := await self._victim(fault.target, fault.choice):
            victim.send_signal(_SIGNALS[fault.kind])
            self._count(self._now(fault))

    async def _lose_node(self, fault: Fault) -> None:
        node = self._stage.nodes[fault.choice % len(self._stage.nodes)]
        async with self._one_node:
            if fault.kind == "pause":
                await self._hold(psutil.Process(node.process.pid), fault)
                return
            struck = self._now(fault)
            try:
                await node.stop(_SIGNALS[fault.kind])
                await asyncio.sleep(fault.seconds)
            finally:
                await node.start()
            self._count(struck)

    async def _pause(self, fault: Fault) -> None:
        if victim := await self._victim(fault.target, fault.choice):
            await self._hold(victim, fault)

    async def _hold(self, victim: psutil.Process, fault: Fault) -> None:
        # tmux continues a pane's process as soon as it stops, unless tmux is stopped too.
        parent = victim.parent()
        with contextlib.ExitStack() as stack:
            for process in [parent, victim] if parent and parent.name().startswith("tmux") else [victim]:
                process.suspend()
                stack.callback(_resume, process)
            struck = self._now(fault)
            await asyncio.sleep(fault.seconds)
            if victim.status() == psutil.STATUS_STOPPED:
                self._count(struck)

    async def _crash(self, fault: Fault) -> None:
        traps = self._stage.traps
        traps.arm(fault.target, fault.choice % (POINTS[fault.target].passes + 1))
        try:
            await self._wait(lambda: traps.fired(fault.target), _CHANCE_SECONDS)
        finally:
            traps.disarm(fault.target)
        if traps.fired(fault.target):
            self._count(self._now(fault))

    async def _cut(self, fault: Fault) -> None:
        links = self._stage.links[fault.target]
        before, struck = sum(link.held for link in links), self._now(fault)
        with contextlib.ExitStack() as stack:
            for link in links:
                link.cut()
                stack.callback(link.mend)
                # Half the cuts end the connections, and the others only hold up their bytes.
                if fault.choice % 2:
                    stack.callback(link.drop)
            await asyncio.sleep(fault.seconds)
        if sum(link.held for link in links) > before:
            self._count(struck)

    async def _cut_chat(self, fault: Fault) -> None:
        chat = self._stage.chat
        if await self._wait(lambda: chat.fake.open_sockets, _CHANCE_SECONDS):
            chat.cut(fault.seconds, fault.choice)
            self._count(self._now(fault))

    async def _cut_desktop(self, fault: Fault) -> None:
        desktop = self._stage.desktop
        if desktop and await self._wait(lambda: desktop.showing, _CHANCE_SECONDS):
            struck = self._now(fault)
            await desktop.restart(fault.seconds)
            self._count(struck)

    async def _cut_power(self, fault: Fault) -> None:
        """It holds up the event loop until the disk is back, so that nothing starts Pinard meanwhile."""
        stage, struck = self._stage, self._now(fault)
        assert stage.disk
        table.kill_all(stage.site.folder)
        stage.disk.cut()
        self._count(struck)
        if stage.desktop:
            await stage.desktop.restart(0)

    async def _fail_call(self, fault: Fault) -> None:
        service, _, call = fault.target.partition(" ")
        status = {"429": 429, "5xx": (500, 502, 503)[fault.choice % 3], "lost reply": None}[fault.kind]
        if await (self._fail_gitlab if service == "gitlab" else self._fail_chat)(call, status, fault.choice):
            self._count(self._now(fault))

    async def _fail_chat(self, method: str, status: int | None, choice: int) -> bool:
        deadline, hit = time.monotonic() + _CHANCE_SECONDS, False

        def match(_: object) -> bool:
            nonlocal hit
            return (hit := time.monotonic() < deadline)

        # A server error may come after the call has had its effect.
        after_effect = status is None or (status != 429 and choice % 2 == 1)
        self._stage.chat.fake.fail(method, status=status, match=match, after_effect=after_effect)
        return await self._wait(lambda: hit, _CHANCE_SECONDS)

    async def _fail_gitlab(self, pattern: str, status: int | None, _: int) -> bool:
        gitlab = self._stage.gitlab
        armed = gitlab.fail(status, pattern, retry_after=1) if status else gitlab.lose_reply(pattern)
        try:
            return await self._wait(lambda: armed.hits, _CHANCE_SECONDS)
        finally:
            armed.clear()


def _resume(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        process.resume()
