"""The dashboard's notifications, and which of them each person has read. One copy serves every page."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pinard_core.bus.client import Bus
from pinard_core.bus.view import View
from pinard_core.model.names import digest
from pinard_core.model.notifications import Alert
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session
from pinard_core.system.service import retry_forever

# As many as the bus keeps.
_MOST_ALERTS = 500
_NOTES = "dashboard.read"


class Notice(NamedTuple):
    sequence: int
    alert: Alert
    # As it was when the alert was heard, for its title.
    session: Session | None


class Read(Record):
    """What one person has read: all up to a place in the stream, and some later ones."""

    person: str
    through: int = 0
    later: tuple[int, ...] = ()

    def has(self, sequence: int) -> bool:
        return sequence <= self.through or sequence in self.later

    def and_one(self, sequence: int) -> "Read":
        return self.but(later=tuple(sorted({*self.later, sequence})[-_MOST_ALERTS:]))

    def and_all(self, through: int) -> "Read":
        through = max(through, self.through)
        return self.but(through=through, later=tuple(each for each in self.later if each > through))


class Inbox:
    def __init__(self, bus: Bus, view: View) -> None:
        self._bus, self._view = bus, view
        self._read: dict[str, Read] = {}
        self._marking = asyncio.Lock()
        # Newest first.
        self.notices: deque[Notice] = deque(maxlen=_MOST_ALERTS)
        self.listeners: list[Callable[[], None]] = []

    async def load(self) -> None:
        self._read = {read.person: read for read in await self._bus.notes.records(f"{_NOTES}.*", Read)}

    async def follow_forever(self) -> None:
        async with contextlib.aclosing(self._bus.alerts(follow=True)) as alerts:
            async for alert, sequence in alerts:
                find = partial(self._view.get, Session, alert.session)
                session = await retry_forever(find) if alert.session else None
                self.notices.appendleft(Notice(sequence, alert, session))
                self._tell()

    def read_by(self, person: str) -> Read:
        return self._read.get(person) or Read(person=person)

    def unread(self, person: str) -> int:
        read = self.read_by(person)
        return sum(not read.has(notice.sequence) for notice in self.notices)

    async def mark(self, person: str, change: Callable[[Read], Read]) -> None:
        async with self._marking:
            read = change(self.read_by(person))
            await self._bus.notes.put(f"{_NOTES}.{digest(person)}", read)
            self._read[person] = read
        self._tell()

    def _tell(self) -> None:
        for listener in list(self.listeners):
            listener()
