"""A session's events, into its thread: in order, and once each.

Asking the bus for one session's events costs it a search of all history. So one reader follows them all,
from a mark up to which all have been shown, and a thread asks only if it may have missed some.

Each of a conductor's threads has a cursor of its own, so a channel that is stuck holds up no other.
"""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterable
from functools import partial

from pinard_bot.model.calling import asker_after, calls_asker
from pinard_bot.model.cards import event_card, said
from pinard_bot.model.merged import merged_by_own_click
from pinard_bot.outbound.chat_state import Mark, Thread
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.long_answers import joined
from pinard_bot.outbound.poster import Slot
from pinard_bot.outbound.relay.progress import Progress
from pinard_bot.outbound.relay.roots import Roots
from pinard_core.bus.client import Happening
from pinard_core.features.conductors.model.consulting import unprompted
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.events import Answer, BtwReply, Event, FileShared, MrMerged, Receipt, TurnEvent
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Origin, Session

# Past this, a thread that cannot keep up reads its events from the stream instead.
_MOST_WAITING = 64
# The mark is saved after this many events, so a start goes over about as many again.
_SAVE_EVERY = 256
_MARK = "events"


class Events:
    def __init__(self, context: Context, roots: Roots, progress: Progress, newest: int) -> None:
        self._context = context
        self._roots = roots
        self._progress = progress
        self._newest_at_start = self._followed_to = self._mark = newest
        self._skip_to = newest if context.local else 0
        self._waiting: defaultdict[str, deque[Happening]] = defaultdict(deque)
        # Threads that may have missed something.
        self._gapped: set[str] = set()
        # A conductor's threads that have asked for their events since the start.
        self._have_read: set[str] = set()
        self._relaying: set[str] = set()
        # How far each conductor with no thread of its own is known to have had nothing to say.
        self._silent_to: dict[str, int] = {}

    async def place_mark(self) -> None:
        """Find where to read on from, before any thread is opened. With no mark, it is the newest event."""
        if saved := self._context.notes.of(Mark).get(_MARK):
            self._followed_to = self._mark = min(saved.revision, self._mark)
        else:
            await self._save_mark(self._mark)

    async def _save_mark(self, sequence: int) -> None:
        self._mark = sequence
        await self._context.notes.save(Mark(id=_MARK, revision=sequence))

    def start(self, sessions: Iterable[str]) -> None:
        """The mark says nothing of those sessions that have shown no event yet, nor of conductors."""
        threads = self._context.notes.of(Thread)
        others = (t.id for t in threads.values() if (t.conductor or not t.cursor) and t.watched(utc_now()))
        for name in {*sessions, *others}:
            if not (self._skip_to or (name in threads and threads[name].cursor)):
                self._gapped.add(name)
            self.look(name)
        self._context.tasks.schedule("events", self._follow)

    async def _follow(self) -> None:
        async with contextlib.aclosing(self._context.bus.events(None, self._followed_to)) as happenings:
            async for happening in happenings:
                self._followed_to = happening.sequence
                self._happened(happening)

    def _happened(self, happening: Happening) -> None:
        session, old = happening.address.session, happening.sequence <= self._newest_at_start
        if Session.hides(session):
            return
        (self._progress.replayed if old else self._progress.happened)(session, happening.event)
        thread = self._asked_in(session, happening.event)
        waiting = self._waiting[name := thread.id if thread else session]
        waiting.append(happening)
        if len(waiting) > _MOST_WAITING:
            waiting.clear()
            self._gapped.add(name)
        self.look(name)

    def _all_shown(self) -> bool:
        behind = (*self._gapped, *self._relaying, *(name for name, left in self._waiting.items() if left))
        return not any(map(self._context.thread_of, behind))

    def look(self, name: str) -> None:
        self._context.tasks.schedule(("events", name), partial(self._relay, name))

    def _asked_in(self, session: str, event: Event) -> Thread | None:
        """The thread of that session's in which someone brought the event about."""
        if isinstance(event, BtwReply):
            thread = next(
                (t for t in self._context.notes.of(Thread).values() if event.btw_id in t.btws), None
            )
        else:
            thread = self._context.thread_begun_at(origin) if (origin := _origin(event)) else None
        return thread if thread and thread.session == session else None

    def _belongs(self, name: str, session: Session, event: Event) -> bool:
        if not session.conducts:
            return True
        if thread := self._asked_in(session.id, event):
            return thread.id == name
        return name == session.id and unprompted(_origin(event)) and not isinstance(event, BtwReply)

    async def _relay(self, name: str) -> None:
        thread = self._context.notes.of(Thread).get(name)
        if not (session := await self._context.view.get(Session, thread.session if thread else name)):
            return
        if place := self._context.thread_of(name):
            await self._show_all(name, session, place)
            if session.ended and not self._waiting[name]:
                del self._waiting[name]
            if self._followed_to >= self._mark + _SAVE_EVERY and self._all_shown():
                await self._save_mark(self._followed_to)
        elif session.conducts and not thread:
            await self._open_if_it_spoke(session)
        elif session.ended and name in self._waiting:
            del self._waiting[name]
            self._gapped.add(name)

    async def _show_all(self, name: str, session: Session, place: Origin) -> None:
        # A conductor's event can come before the thread that it belongs in.
        if session.conducts and name not in self._have_read:
            self._have_read.add(name)
            self._gapped.add(name)
        self._relaying.add(name)
        try:
            while name in self._gapped or self._waiting[name]:
                if name in self._gapped:
                    self._gapped.remove(name)
                    await self._read_stream(name, session, place)
                else:
                    await self._show(name, session, place, self._waiting[name].popleft())
        except BaseException:
            self._gapped.add(name)
            raise
        finally:
            self._relaying.remove(name)

    async def _open_if_it_spoke(self, conductor: Session) -> None:
        if not (home := self._context.home(None, conductor.parcelle)):
            return
        reader = self._context.bus.events(
            conductor.address, self._silent_to.get(conductor.id, self._skip_to), follow=False
        )
        async with contextlib.aclosing(reader) as happenings:
            async for _, event, sequence in happenings:
                if self._belongs(conductor.id, conductor, event) and event_card(event, conductor, home):
                    self._roots.open(self._context.view.current(Session, conductor.id) or conductor)
                    return
                self._silent_to[conductor.id] = sequence

    def _cursor(self, name: str) -> int:
        return max(self._context.notes.of(Thread)[name].cursor, self._skip_to)

    async def _read_stream(self, name: str, session: Session, place: Origin) -> None:
        reader = self._context.bus.events(session.address, self._cursor(name), follow=False)
        async with contextlib.aclosing(reader) as happenings:
            async for happening in happenings:
                self._progress.replayed(session.id, happening.event)
                await self._show(name, session, place, happening)

    async def _show(self, name: str, session: Session, place: Origin, happening: Happening) -> None:
        event, poster, notes = happening.event, self._context.poster, self._context.notes
        if happening.sequence <= self._cursor(name) or not self._belongs(name, session, event):
            return
        # The mark may have gone by while this session had no thread.
        if happening.sequence < self._mark:
            await self._save_mark(happening.sequence)
        slots, asker = [], notes.of(Thread)[name].asker
        about, called = event.id or str(happening.sequence), False
        if isinstance(event, Answer) and event.parts > 1 and not self._context.local:
            if event.part > 1:
                # It was shown with the first.
                return
            event = await joined(self._context.bus, happening, event)
        if isinstance(event, Receipt) and event.origin and event.origin.surface == place.surface:
            poster.mark(event.origin, "failed" if event.status == "dropped" else event.status)
        elif isinstance(event, FileShared):
            slots = await self._share(Slot("answer", name, about), place, event)
        elif (card := event_card(event, session, place)) and not await self._root_says_it(event, session):
            called = calls_asker(event, asker, session) and not self._context.local
            slot = Slot("answer" if isinstance(event, Answer | BtwReply) else "notice", name, about)
            slots = await poster.deliver(slot, place, card, self._context.accounts([asker] if called else []))
        asker = "" if called else asker_after(event, asker, place.surface)
        thread = notes.of(Thread)[name].but(cursor=happening.sequence, asker=asker)
        await notes.save(thread.but(ended_at=utc_now()) if thread.conductor else thread)
        await poster.forget(*slots)

    async def _root_says_it(self, event: Event, session: Session) -> bool:
        """Whether an edit of the root is enough. A terminal shows no edits, and notifies nobody."""
        if self._context.local or not isinstance(event, MrMerged):
            return False
        # The record in hand may be from before the click.
        return merged_by_own_click(event, await self._context.view.get(Session, session.id) or session)

    async def _share(self, slot: Slot, place: Origin, shared: FileShared) -> list[Slot]:
        """Upload the agent's file, then post its caption or, if the file cannot be shown, the reason."""
        poster, file = self._context.poster, shared.file
        try:
            problem = await poster.upload(slot, place, file.name, await self._context.bus.get_file(file))
        except Unavailable:
            raise
        except PinardError as error:
            problem = str(error)
        lack = problem and f"The agent shared {file.name}, which cannot be shown here. {problem}"
        text = f"{shared.caption}\n{lack}".strip()
        return [*poster.attached(slot), *(await poster.deliver(slot, place, said(text)) if text else ())]


def _origin(event: Event) -> Origin | None:
    return event.origin if isinstance(event, TurnEvent | Receipt) else None
