"""The daemon's part of `pinard gc`: old records, and old messages on the bus.

A session's record goes last, so whatever a crash leaves of it is found again.
"""

import asyncio
import contextlib
from collections import Counter
from datetime import datetime
from functools import partial
from typing import TypeVar

from pinard_core.bus import subjects
from pinard_core.bus.client import decode
from pinard_core.bus.connection import Msg, NotFoundError
from pinard_core.bus.view import key
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.queries import result_of
from pinard_core.features.budgets.model import Day
from pinard_core.features.gc.model import MOST_SESSIONS, Collect, Collected, names_in, why_kept
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural

S = TypeVar("S", bound=Stored)


class Collection:
    def __init__(self, daemon: Daemon, request: Collect) -> None:
        self._daemon, self._request = daemon, request
        self._store, self._bus, self._connection = daemon.store, daemon.bus, daemon.bus.connection

    async def run(self) -> str:
        """Remove what is old. Returns what was `Collected`, as JSON."""
        removed, kept, more = await self._sessions()
        records: Counter[str] = Counter()
        live = self._live_text()
        for kind in (kind for kind in self._store.tables.values() if kind.collected):
            for record in await self._old(kind):
                if f'"{record.id}"' not in live and await self._forget(record):
                    records[kind.table] += 1
        messages = await self._messages()
        if not self._request.dry_run and (removed or records or messages):
            counts = (
                (len(removed), "session"),
                (records.total(), "record"),
                (sum(messages.values()), "message"),
            )
            with self._store.change() as change:
                change.audit(self._request.by, "cli", "gc", "", ", ".join(plural(*count) for count in counts))
        done = Collected(sessions=tuple(removed), records=records, messages=messages, kept=kept, more=more)
        return done.model_dump_json()

    async def _old(self, kind: type[S]) -> list[S]:
        disk, before = self._store.disk, self._request.sessions_before.timestamp()
        return await asyncio.to_thread(disk.ended_before, kind, before)

    def _live_text(self) -> str:
        # A day's spending names sessions, and never looks one up.
        kinds = (kind for kind in self._store.tables.values() if kind is not Day)
        live = (record for kind in kinds for record in self._store.live(kind).values())
        return "\n".join(record.model_dump_json() for record in live)

    async def _sessions(self) -> tuple[list[str], dict[str, str], bool]:
        needed, vignes = names_in([self._live_text()]), self._daemon.config.vignes
        targets = {(session.vigne, session.target) for session in self._store.live(Session).values()}
        cuvees = targets - {(name, vigne.default_branch) for name, vigne in vignes.items()}
        removed: list[str] = []
        kept: dict[str, str] = {}
        for session in await self._old(Session):
            if len(removed) == MOST_SESSIONS:
                return removed, kept, True
            reason = why_kept(session, self._request, needed, cuvees) or await self._undelivered(session)
            if not reason and await self._forget(session):
                removed.append(session.id)
            elif reason and len(kept) < MOST_SESSIONS:
                kept[session.id] = reason
        return removed, kept, False

    async def _undelivered(self, session: Session) -> str:
        if self._request.discard_work:
            return ""
        inbox, jetstream = self._bus.subjects.inbox(session.address), self._connection.jetstream
        try:
            info = await self._connection.call(partial(jetstream.consumer_info, inbox.stream, inbox.name))
            waiting = (info.num_pending or 0) + (info.num_ack_pending or 0)
        except NotFoundError:
            stream = await self._connection.call(partial(jetstream.stream_info, inbox.stream, inbox.subject))
            waiting = sum((stream.state.subjects or {}).values())
        return f"it has {plural(waiting, 'undelivered message')}" if waiting else ""

    async def _forget(self, record: Stored) -> bool:
        """Remove a record. False if it has changed since it was read, as a restored session has."""
        # A free lock does not yield, and thousands of records in a row would hold up every other duty.
        await asyncio.sleep(0)
        # No command is served meanwhile, so none can bring it back half removed.
        async with self._daemon.commanding:
            if self._store.get(type(record), record.id) != record:
                return False
            if self._request.dry_run:
                return True
            if isinstance(record, Session):
                await self._clear_bus(record)
            if record.public:
                await self._bus.view.remove(key(record.table, record.id, ended=True))
            self._store.disk.remove(record)
        return True

    async def _clear_bus(self, session: Session) -> None:
        names, jetstream, call = self._bus.subjects, self._connection.jetstream, self._connection.call
        for box in (names.inbox(session.address), names.control(session.address)):
            await call(partial(jetstream.purge_stream, box.stream, subject=box.subject))
            with contextlib.suppress(NotFoundError):
                await call(partial(jetstream.delete_consumer, box.stream, box.name))

    async def _messages(self) -> dict[str, int]:
        """Purge old messages, by this vignoble's subjects, since other vignobles share these streams."""
        names, jetstream, call = self._bus.subjects, self._connection.jetstream, self._connection.call
        own = names.daemon_events
        info = await call(partial(jetstream.consumer_info, own.stream, own.name))
        heard = info.ack_floor.stream_seq if info.ack_floor else 0
        counts: Counter[str] = Counter()
        for stream, subject, last in (
            (own.stream, own.subject, heard),
            (subjects.NOTIFICATIONS, names.notifications(), None),
            (subjects.NOTIFICATIONS, names.notifications("*"), None),
            (subjects.ISSUES, names.issues(">"), None),
            (subjects.SCHEDULES, names.schedule("*", "*"), None),
        ):
            count, newest = await self._older(stream, subject, self._request.streams_before, last)
            if count and not self._request.dry_run:
                await call(partial(jetstream.purge_stream, stream, seq=newest + 1, subject=subject))
            counts[stream] += count
        return dict(+counts)

    async def _older(self, stream: str, subject: str, before: datetime, last: int | None) -> tuple[int, int]:
        """How many messages there are from before then, up to number `last`, and the newest one's number."""
        count = newest = 0
        async with contextlib.aclosing(self._connection.read(stream, subject, follow=False)) as messages:
            async for message in messages:
                number = message.metadata.sequence.stream
                if message.metadata.timestamp >= before or (last is not None and number > last):
                    break
                count, newest = count + 1, number
        return count, newest


async def _serve_forever(daemon: Daemon) -> None:
    asked: asyncio.Queue[Msg] = asyncio.Queue()
    async with daemon.bus.connection.listen(daemon.bus.subjects.collect, asked.put_nowait):
        while message := await asked.get():
            if request := decode(Collect, message):
                result = await result_of(daemon, Collection(daemon, request).run(), None)
                await daemon.bus.connection.announce(message.reply, result.encode())


DUTY = Duty(_serve_forever)
