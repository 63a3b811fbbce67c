"""The daemon's records: in memory, and on disk before anything else hears of a change."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar, cast

from pinard_core.bus.subjects import Subjects
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.model.names import containing, pick_by_part
from pinard_core.model.record import Stored, utc_now
from pinard_core.model.session_names import Sessions, pick_session, sessions_matching
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change
from pinard_core.store.disk import Disk, Entry

S = TypeVar("S", bound=Stored)


class Store:
    """All the daemon's records. Whoever changes it must hold the daemon's lock."""

    def __init__(self, vignoble: Vignoble, tables: Mapping[str, type[Stored]]) -> None:
        self.tables = tables
        self.disk = Disk(vignoble.state)
        self._subjects = Subjects(vignoble.name)
        self._live: defaultdict[str, dict[str, Stored]] = defaultdict(dict)
        # Ended records that only `pending/` has so far.
        self._unfiled: defaultdict[str, dict[str, Stored]] = defaultdict(dict)
        self.unpublished: asyncio.Queue[Entry] = asyncio.Queue()
        # Each is called with every record that changes. It may wake a task, but not change anything.
        self.listeners: list[Callable[[Stored], None]] = []
        self._last_change = 0

        # Pending changes are read first: a daemon at work moves records from there to their files.
        pending = self.disk.all(Entry, ended=False)
        for kind in tables.values():
            self._live[kind.table] = {record.id: record for record in self.disk.all(kind, ended=False)}
        for entry in pending:
            try:
                records = [tables[table].model_validate(fields) for table, fields in entry.records]
                self._last_change = int(entry.id)
            except (KeyError, ValueError):
                # Valid JSON, and wrong inside. No part of a change is applied without the rest.
                self.disk.damaged.add(vignoble.state / Entry.table / f"{entry.id}.json")
            else:
                self._apply(entry, records)
        self._set_aside_orphans()

    def _set_aside_orphans(self) -> None:
        """What depends on a session that cannot be read stays on disk, and is back when the session is."""
        for table in list(self._live.values()):
            for record in list(table.values()):
                if not all(self.get(Session, id) for id in record.sessions_needed if id):
                    # There it is still filed, if a pending change is its only copy.
                    self._unfiled[record.table][record.id] = table.pop(record.id)

    def get(self, kind: type[S], id: str) -> S | None:
        held = self._live[kind.table].get(id) or self._unfiled[kind.table].get(id)
        return held if isinstance(held, kind) else self.disk.read(kind, id, ended=True)

    def live(self, kind: type[S]) -> dict[str, S]:
        # Duties call this dozens of times for each change, so it looks at no record.
        return cast(dict[str, S], self._live[kind.table].copy())

    def ended_ids(self, kind: type[Stored]) -> set[str]:
        return {*self.disk.ids(kind, ended=True), *self._unfiled[kind.table]} - self._live[kind.table].keys()

    def named(self, kind: type[S], what: str, part: str) -> S:
        """The one record whose id contains the part. `what` is the word for it in an error."""
        live = self.live(kind)
        ended = () if containing(part, live) else self.ended_ids(kind)
        return self._readable(kind, pick_by_part(what, part, live, ended))

    def session_named(self, part: str) -> Session:
        live = {id: session for id, session in self.live(Session).items() if not Session.hides(id)}
        ended: Sessions = {}
        if not sessions_matching(part, live):
            ended = dict.fromkeys(id for id in self.ended_ids(Session) if not Session.hides(id))
            if not sessions_matching(part, ended):
                ended = {id: self.get(Session, id) for id in ended}
        return self._readable(Session, pick_session(part, live, ended))

    def _readable(self, kind: type[S], id: str) -> S:
        if not (record := self.get(kind, id)):
            raise PinardError(f"The record of {id} is damaged.")
        return record

    @contextlib.contextmanager
    def change(self) -> Iterator[Change]:
        """A change that commits when the block ends, unless it raises. It blocks, so no task sees half."""
        change = Change(self._next_id(), utc_now(), self._subjects, self)
        yield change
        if change.records or change.outgoing or change.audits:
            records = list(change.records.values())
            dumped = [(record.table, record.model_dump(mode="json")) for record in records]
            # Numbered now, so that files sort in the order of the commits.
            entry = Entry(id=self._next_id(), records=dumped, outgoing=change.outgoing, audits=change.audits)
            self.disk.write(entry)
            self._apply(entry, records)

    def records_of(self, entries: Sequence[Entry]) -> list[Stored]:
        """The changes' records as they are now, so that repeating an old change never takes one back."""
        keys = dict.fromkeys((table, fields["id"]) for entry in entries for table, fields in entry.records)
        return [record for table, id in keys if (record := self.get(self.tables[table], id))]

    async def file(self, entries: Sequence[Entry]) -> None:
        """Move published changes into their records' own files."""
        records = self.records_of(entries)

        def write() -> None:
            for record in records:
                self.disk.write(record)
            self.disk.audit.append([audit for entry in entries for audit in entry.audits])
            for entry in entries:
                self.disk.remove(entry)

        await asyncio.to_thread(write)
        for record in records:
            if self._unfiled[record.table].get(record.id) is record:
                del self._unfiled[record.table][record.id]

    def _apply(self, entry: Entry, records: list[Stored]) -> None:
        for record in records:
            into, out_of = (self._unfiled, self._live) if record.ended else (self._live, self._unfiled)
            into[record.table][record.id] = record
            out_of[record.table].pop(record.id, None)
        self.unpublished.put_nowait(entry)
        for record in records:
            for listener in self.listeners:
                listener(record)

    def _next_id(self) -> str:
        self._last_change = max(self._last_change + 1, time.time_ns())
        return str(self._last_change)
