"""What the bot remembers across restarts. It is read once, and each change is written through to the bus."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import ClassVar, TypeVar, cast

from pinard_core.bus.bucket import Bucket
from pinard_core.model.names import digest
from pinard_core.model.record import Record, utc_now
from pinard_core.model.sessions import Origin, Threading
from pinard_core.system.service import retry_forever


def long_ago(ended_at: datetime, now: datetime) -> bool:
    """Whether to forget a session's thread. Its events have left the bus, so a restore repeats none."""
    return now - ended_at > timedelta(days=90)


class Note(Record):
    table: ClassVar[str]

    id: str


class Thread(Note):
    """Where a session is shown, by the session's name. A talk with a conductor has a name of its own."""

    table = "threads"

    # Its `thread` is empty until the root is posted.
    place: Origin
    # The last event that was relayed.
    cursor: int = 0
    # When the session ended, once its root shows that. A talk ends anew with each thing said in it.
    ended_at: datetime | None = None
    # Only for a talk: whom it is with.
    conductor: str = ""
    # The ids of the latest side questions that were put to a conductor here.
    btws: tuple[str, ...] = ()
    # As in `Session`, for this platform: on any but the one that it came from, a session's thread is new.
    threading: Threading = "new"
    # When the session was created, in Unix time. Several can share a thread, one after another.
    began: float = 0
    # The thread may have fewer readers than its channel, so nothing of it is posted there.
    sealed: bool = False
    # In a joined thread: the last message that the agent has been given since its task.
    brought: str = ""
    title: str = ""
    # Who asked here for the work in hand, until they have been called.
    asker: str = ""

    @property
    def session(self) -> str:
        return self.conductor or self.id

    def watched(self, now: datetime) -> bool:
        """Whether to look at it after a gap. Each look costs a call, so an old one waits for a reply."""
        return not self.ended_at or now - self.ended_at < timedelta(days=3)


class Shown(Note):
    """A message of ours, by its key. It is saved before the post, so that a crash leads to a search."""

    table = "shown"

    kind: str
    session: str
    # The ask, turn or event that it shows.
    about: str
    # Its `message` is empty until the post is known to have landed.
    place: Origin
    since: float
    digest: str = ""


class Heard(Note):
    """What has been handled in one thread or channel."""

    table = "heard"

    # The last reply: history is read from there.
    cursor: str = ""
    recent: tuple[str, ...] = ()

    @staticmethod
    def id_at(channel: str, thread: str) -> str:
        return digest(f"{channel} {thread}", 16)


class Mark(Note):
    """How far a stream has been read. Sessions that ended before the view's have a `Thread`, or need none."""

    table = "marks"

    id: str = "view"
    revision: int


class Visitor(Note):
    """Someone who has opened their home page, by their user id. It is kept up to date from then on."""

    table = "visitors"


N = TypeVar("N", bound=Note)
_KINDS: dict[str, type[Note]] = {kind.table: kind for kind in (Thread, Shown, Heard, Mark, Visitor)}


class ChatState:
    """One platform's notes. With no bucket they last as long as the process."""

    def __init__(self, bucket: Bucket | None, platform: str) -> None:
        self._bucket = bucket
        self._prefix = f"chat.{platform}"
        self._tables: defaultdict[str, dict[str, Note]] = defaultdict(dict)
        self._threads: dict[tuple[str, str], set[str]] = {}

    async def load(self) -> None:
        if self._bucket:
            async for entry in self._bucket.entries(f"{self._prefix}.>"):
                if kind := _KINDS.get(entry.key.split(".")[2]):
                    self._hold(kind.model_validate_json(entry.value))

    def of(self, kind: type[N]) -> Mapping[str, N]:
        return cast(Mapping[str, N], self._tables[kind.table])

    def thread_at(self, place: Origin) -> Thread | None:
        """Who holds a thread: the newest of its live sessions or, if all have ended, the newest of those."""
        return max(self.threads_at(place), key=lambda one: (not one.ended_at, one.began), default=None)

    def threads_at(self, place: Origin) -> list[Thread]:
        return [self.of(Thread)[name] for name in self._threads.get((place.channel, place.thread), ())]

    def session_at(self, place: Origin) -> str | None:
        return thread.session if (thread := self.thread_at(place)) else None

    async def save(self, note: N) -> N:
        self._hold(note)
        await retry_forever(lambda: self._write(note.table, note.id))
        return note

    async def forget(self, kind: type[Note], id: str) -> None:
        if note := self._tables[kind.table].pop(id, None):
            if isinstance(note, Thread) and note.place.thread:
                self._threads[place := (note.place.channel, note.place.thread)].discard(id)
                if not self._threads[place]:
                    del self._threads[place]
            await retry_forever(lambda: self._write(kind.table, id))

    def _hold(self, note: Note) -> None:
        self._tables[note.table][note.id] = note
        if isinstance(note, Thread) and note.place.thread:
            self._threads.setdefault((note.place.channel, note.place.thread), set()).add(note.id)

    async def _write(self, table: str, id: str) -> None:
        # It writes what is held now, so that a retry cannot undo a later change.
        if self._bucket:
            key, note = f"{self._prefix}.{table}.{id}", self._tables[table].get(id)
            await (self._bucket.put(key, note) if note else self._bucket.remove(key))


async def prune_forever(notes: ChatState) -> None:
    while True:
        await prune(notes, utc_now())
        await asyncio.sleep(timedelta(days=1).total_seconds())


async def prune(notes: ChatState, now: datetime) -> None:
    """Forget the threads of sessions that ended long ago."""
    for name in list(notes.of(Thread)):
        thread = notes.of(Thread)[name]
        if not (thread.ended_at and long_ago(thread.ended_at, now)):
            continue
        if notes.threads_at(thread.place) == [thread]:
            await notes.forget(Heard, Heard.id_at(thread.place.channel, thread.place.thread))
        for shown in [note for note in notes.of(Shown).values() if note.session == name]:
            await notes.forget(Shown, shown.id)
        # Last, so that what a crash leaves is found again.
        await notes.forget(Thread, name)
