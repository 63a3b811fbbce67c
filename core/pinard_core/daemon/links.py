"""The daemon's end of each host's connection: orders out; answers and reports in."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Callable

from pinard_core.bus.client import Bus
from pinard_core.host.orders import Answer, Order, Report
from pinard_core.model.commands import Result
from pinard_core.model.errors import Unavailable
from pinard_core.model.record import Stored
from pinard_core.model.remote.hosts import Machine
from pinard_core.store.records import Store


class _Link:
    """What is known of one host. None of it is saved: a daemon that starts asks again."""

    def __init__(self) -> None:
        self.heard = time.monotonic()
        self.running: dict[str, int] = {}
        self.awaited: dict[str, Order] = {}
        self.answers: dict[str, Result] = {}
        self.waiters: dict[asyncio.Event, Callable[[], object]] = {}

    def wake_waiters(self) -> None:
        for event, condition in self.waiters.items():
            if condition():
                event.set()

    async def until(self, condition: Callable[[], object]) -> None:
        self.waiters[event := asyncio.Event()] = condition
        try:
            if not condition():
                await event.wait()
        finally:
            del self.waiters[event]


class Links:
    def __init__(self, store: Store, bus: Bus) -> None:
        self._bus = bus
        self._links: defaultdict[str, _Link] = defaultdict(_Link)
        self.machines = store.live(Machine)
        store.listeners.append(self._notice)

    def _notice(self, record: Stored) -> None:
        if isinstance(record, Machine):
            self.machines[record.id] = record
            if record.removed:
                del self.machines[record.id]
            self._links[record.id].wake_waiters()

    def connected(self, host: str) -> bool:
        return host in self.machines and self.machines[host].connected

    def absence(self, host: str) -> Unavailable:
        return Unavailable(f"Its host, {host}, {'is cut off' if host in self.machines else 'was removed'}.")

    def heard(self, host: str) -> float:
        return self._links[host].heard

    async def back(self, host: str) -> None:
        await self._links[host].until(lambda: self.connected(host))

    def saw_running(self, host: str, session: str, launch: int) -> None:
        self._links[host].running[session] = launch

    async def doubt(self, host: str, session: str, launch: int) -> None:
        """Return when that worker is no longer known to run."""
        link = self._links[host]
        await link.until(lambda: link.running.get(session) != launch or not self.connected(host))

    async def order(self, order: Order, *, patient: bool) -> str:
        """Send an order and return its answer's JSON. If `patient`, wait for a host until it is removed."""
        host, id = order.session.host, secrets.token_hex(8)
        link = self._links[host]

        def hopeless() -> bool:
            return host not in self.machines or not (patient or self.connected(host))

        link.awaited[id] = order = order.but(id=id)
        try:
            if not hopeless():
                await self._send(host, order)
                await link.until(lambda: id in link.answers or hopeless())
            if id not in link.answers:
                raise self.absence(host)
            return link.answers[id].checked().text
        finally:
            del link.awaited[id]
            link.answers.pop(id, None)

    def take_answer(self, host: str, answer: Answer) -> None:
        link = self._links[host]
        if answer.order in link.awaited:
            link.answers[answer.order] = answer.result
            link.wake_waiters()

    async def take_report(self, host: str, report: Report) -> None:
        link = self._links[host]
        link.heard, link.running = time.monotonic(), dict(report.running)
        link.wake_waiters()
        for id in [id for id in link.awaited if id not in report.busy]:
            if id in link.awaited and id not in link.answers:
                await self._send(host, link.awaited[id])

    async def _send(self, host: str, order: Order) -> None:
        subject = self._bus.subjects.order(self.machines[host].principal, order.verb)
        await self._bus.connection.announce(subject, order.encode())
