"""The daemon's published view: written by the daemon, mirrored by every surface.

A record is under `live.<table>.<id>` or `ended.<table>.<id>`, so a surface starts without history.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from pydantic import ValidationError

from pinard_core.bus.bucket import Entry
from pinard_core.bus.client import Bus
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.record import Stored
from pinard_core.model.roles import Directory
from pinard_core.model.session_names import Sessions, pick_session, sessions_matching
from pinard_core.model.sessions import Session
from pinard_core.system.service import in_background

log = logging.getLogger(__name__)

S = TypeVar("S", bound=Stored)
T = TypeVar("T")


def key(table: str, id: str, *, ended: bool) -> str:
    return f"{'ended' if ended else 'live'}.{table}.{id}"


class View:
    """The live records, kept up to date inside `View.follow`. Ended ones are fetched when asked for."""

    def __init__(self, bus: Bus, *kinds: type[Stored]) -> None:
        self._bus = bus
        self._kinds = {kind.table: kind for kind in kinds}
        self._live: dict[tuple[str, str], Stored] = {}
        self._changed = asyncio.Event()
        # Each is called with every record that changes, those that have just ended included.
        self.listeners: list[Callable[[Stored], None]] = []
        # The last change that was seen: a cursor for `ended_records`.
        self.revision = 0

    @classmethod
    async def load(cls, bus: Bus, *kinds: type[Stored]) -> "View":
        view = cls(bus, *kinds)
        revision = await bus.view.revision()
        async for entry in bus.view.entries("live.>"):
            view._apply(entry)
        view.revision = revision
        return view

    @classmethod
    @contextlib.asynccontextmanager
    async def follow(cls, bus: Bus, *kinds: type[Stored]) -> AsyncIterator["View"]:
        view = await cls.load(bus, *kinds)
        # If the last change was an ending, its live key may not be gone yet, and no reader hears it go.
        async for entry in bus.view.entries(">", max(view.revision - 1, 0), hidden_too=True):
            view._apply(entry)
        async with in_background(view._follow()):
            yield view

    async def _follow(self) -> None:
        reader = self._bus.view.entries(">", self.revision, follow=True, hidden_too=True)
        async with contextlib.aclosing(reader) as entries:
            async for entry in entries:
                self._apply(entry)

    def _apply(self, entry: Entry) -> None:
        self.revision = entry.revision
        if not (kind := self._kinds.get(entry.key.split(".")[1])):
            return
        known = self._live.get((kind.table, entry.key.split(".", 2)[2]))
        try:
            # An empty value is hidden from this laptop, which forgets what it knew.
            record = kind.model_validate_json(entry.value) if entry.value else known
        except ValidationError:
            # Raising would leave every other record as it is now, for ever.
            log.warning("Left out %s, which is damaged or from a newer Pinard.", entry.key)
            return
        if not record:
            return
        if record.ended or not entry.value:
            self._live.pop((kind.table, record.id), None)
        else:
            self._live[kind.table, record.id] = record
        for listener in list(self.listeners):
            listener(record)
        self._changed.set()
        self._changed = asyncio.Event()

    def live(self, kind: type[S]) -> dict[str, S]:
        return {record.id: record for record in self._live.values() if isinstance(record, kind)}

    def current(self, kind: type[S], id: str) -> S | None:
        record = self._live.get((kind.table, id))
        return record if isinstance(record, kind) else None

    @property
    def directory(self) -> Directory:
        return self.current(Directory, Directory().id) or Directory()

    async def get(self, kind: type[S], id: str) -> S | None:
        """A record by its whole id, live or ended, even if the mirror has not heard of it yet."""
        if record := self.current(kind, id):
            return record
        # A record that ends has both keys for a moment, and can lose the live one between two looks.
        for ended in (True, False, True):
            if record := await self._bus.view.get(key(kind.table, id, ended=ended), kind):
                break
        return record

    async def ended_records(self, kind: type[S], after: int = 0) -> list[S]:
        entries = self._bus.view.entries(key(kind.table, "*", ended=True), after)
        return [kind.model_validate_json(entry.value) async for entry in entries]

    async def session(self, part: str) -> Session:
        """The session that a person means by any unique part of its name, or by words of its title."""
        live = self.live(Session)
        ended: Sessions = {}
        if not sessions_matching(part, live):
            ended = dict.fromkeys(k.split(".")[2] for k in await self._bus.view.keys(f"*.{Session.table}.*"))
            if not sessions_matching(part, ended):
                ended = {**ended, **{one.id: one for one in await self.ended_records(Session)}}
        found = await self.get(Session, pick_session(part, live, ended))
        if not found:
            raise Refused("That session is private.")
        return found

    async def catch_up(self, seconds: float = 2) -> None:
        """Give the mirror that long to hear of all that has been published so far."""
        with contextlib.suppress(TimeoutError, Unavailable):
            revision = await self._bus.view.revision()
            await self.until(lambda: self.revision >= revision, seconds)

    async def until(self, condition: Callable[[], T | None], seconds: float) -> T:
        """Wait for a change that makes the condition true. Raises TimeoutError."""
        async with asyncio.timeout(seconds):
            while not (found := condition()):
                await self._changed.wait()
        return found
