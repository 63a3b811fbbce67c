"""Publishes each saved change, in order, however long the bus is away."""

import asyncio
import contextlib
import logging
from functools import partial

from pydantic import ValidationError

from pinard_core.bus.client import Bus
from pinard_core.bus.view import key
from pinard_core.daemon.sight import affected_by
from pinard_core.model.asks import Ask
from pinard_core.model.errors import Refused
from pinard_core.model.record import Stored
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import Session
from pinard_core.store.change import Outgoing
from pinard_core.store.disk import Entry
from pinard_core.store.records import Store
from pinard_core.system.service import retry_forever, woken

log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, store: Store, bus: Bus) -> None:
        self._store = store
        self._bus = bus
        self._unfiled: asyncio.Queue[Entry] = asyncio.Queue()
        # Keys in the view, so that a record's other key is removed only when there is one.
        self._keys: set[str] = set()
        self._writing = asyncio.Lock()

    async def rebuild_view(self) -> None:
        """Make the view equal to the files. Changes that a crash left unpublished go out first."""
        public = [kind for kind in self._store.tables.values() if kind.public]
        self._keys = set(await retry_forever(partial(self._bus.view.keys, ">")))
        if not any(name.startswith("live.") for name in self._keys):
            # Before the directory, for which surfaces wait: they would take each for a fresh ending.
            for kind in public:
                await self._show_ended(kind)
        while not self._store.unpublished.empty():
            await self._publish(self._store.unpublished.get_nowait())
        expected = set()
        for kind in public:
            for record in self._store.live(kind).values():
                if not kind.hides(record.id):
                    expected.add(await self._show(record))
            expected |= await self._show_ended(kind)
        for name in self._keys - expected:
            await self._withdraw(name)

    async def tidy_forever(self) -> None:
        """Remove the keys that come back when the bus's server is killed.

        The server forgets which values were overwritten, so a deleted key returns with an older one.
        """
        reconnected = asyncio.Event()
        with self._bus.connection.on_reconnect(reconnected.set):
            while True:
                async with self._writing:
                    live = await retry_forever(partial(self._bus.view.keys, "live.>"))
                    for name in set(live) - self._keys:
                        await self._withdraw(name)
                await woken(reconnected, None)

    async def _withdraw(self, name: str) -> None:
        """Remove a stale key. Its record's ending is shown again, for the surfaces that have loaded it."""
        state, table, id = name.split(".", 2)
        if state == "live" and (kind := self._store.tables.get(table)):
            read = partial(self._bus.view.get, ended_key := key(table, id, ended=True), kind)
            # One that cannot be read must not keep the daemon from starting.
            with contextlib.suppress(ValidationError):
                if ended := await retry_forever(read):
                    await retry_forever(partial(self._bus.view.put, ended_key, ended))
        await self._hide(name)

    async def _show_ended(self, kind: type[Stored]) -> set[str]:
        """Show the ended records that the view lacks. Returns the keys of them all."""
        ids = (id for id in self._store.ended_ids(kind) if not kind.hides(id))
        names = {key(kind.table, id, ended=True): id for id in ids}
        for name, id in names.items():
            if name not in self._keys and (ended := self._store.get(kind, id)):
                await self._show(ended)
        return set(names)

    async def publish_forever(self) -> None:
        while True:
            entry = await self._store.unpublished.get()
            async with self._writing:
                await self._publish(entry)

    async def file_forever(self) -> None:
        """File each change once it is published. It runs apart, so nobody waits for the disk twice."""
        while True:
            entries = [await self._unfiled.get()]
            entries += [self._unfiled.get_nowait() for _ in range(self._unfiled.qsize())]
            await self._store.file(entries)

    async def _publish(self, entry: Entry) -> None:
        # A task is in its inbox before its session shows, and the session shows before anyone is answered.
        for message in (message for message in entry.outgoing if message.id):
            await self._store_message(message)
        for record in self._store.records_of([entry]):
            if record.public and not record.hides(record.id):
                await self._show_affected(record)
                await self._show(record)
        for message in (message for message in entry.outgoing if not message.id):
            await self._bus.connection.announce(message.subject, message.payload.encode())
        self._unfiled.put_nowait(entry)

    async def _show_affected(self, record: Stored) -> None:
        """Publish again what may now be shown or hidden, as a laptop's records are filtered when sent."""
        if isinstance(record, Directory) or (isinstance(record, Ask) and record.private):
            for each in affected_by(record, self._store.live(Session), self._store.live(Ask)):
                if key(each.table, each.id, ended=False) in self._keys:
                    await self._show(each)

    async def _store_message(self, message: Outgoing) -> None:
        try:
            await retry_forever(
                partial(self._bus.connection.store, message.subject, message.payload.encode(), message.id)
            )
        except Refused as error:
            log.error("Could not publish on %s: %s", message.subject, error)

    async def _show(self, record: Stored) -> str:
        name = key(record.table, record.id, ended=record.ended)
        try:
            await retry_forever(partial(self._bus.view.put, name, record))
        except Refused as error:
            log.error("Could not publish %s: %s", name, error)
        self._keys.add(name)
        if (other := key(record.table, record.id, ended=not record.ended)) in self._keys:
            await self._hide(other)
        return name

    async def _hide(self, name: str) -> None:
        await retry_forever(partial(self._bus.view.remove, name))
        self._keys.discard(name)
