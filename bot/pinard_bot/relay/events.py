"""A session's events, into its thread: in order, and once each.

Each of a conductor's threads has a cursor of its own, so a channel that is stuck holds up no other.
"""

import contextlib
from collections import deque
from functools import partial

from pinard_bot.cards import event_card
from pinard_bot.context import Context
from pinard_bot.courier import Slot
from pinard_bot.notes import Thread
from pinard_bot.relay.progress import Progress
from pinard_bot.relay.roots import Roots
from pinard_core.bus.client import Happening
from pinard_core.model.consulting import unprompted
from pinard_core.model.events import Answer, BtwReply, Event, Receipt, TurnEvent
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Origin, Session

# Past this, a thread that cannot keep up reads its events from the stream instead.
_MOST_WAITING = 64


class Events:
    def __init__(self, context: Context, roots: Roots, progress: Progress, skip_to: int) -> None:
        self._context = context
        self._roots = roots
        self._progress = progress
        self._skip_to = skip_to
        # A thread with no entry here may have missed something.
        self._waiting: dict[str, deque[Happening]] = {}
        # How far each conductor with no thread of its own is known to have had nothing to say.
        self._silent_to: dict[str, int] = {}

    def happened(self, happening: Happening) -> None:
        session = happening.address.session
        self._progress.happened(session, happening.event)
        thread = self._asked_in(session, happening.event)
        name = thread.id if thread else session
        if (waiting := self._waiting.get(name)) is not None:
            waiting.append(happening)
            if len(waiting) > _MOST_WAITING:
                del self._waiting[name]
        self.look(name)

    def look(self, name: str) -> None:
        self._context.chores.kick(("events", name), partial(self._relay, name))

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
        if not (place := self._context.thread_of(name)):
            if session.conducts and not thread:
                await self._open_if_it_spoke(session)
            return
        try:
            if name not in self._waiting:
                self._waiting[name] = deque()
                await self._read_stream(name, session, place)
            while waiting := self._waiting.get(name):
                await self._show(name, session, place, waiting.popleft())
        except BaseException:
            self._waiting.pop(name, None)
            raise
        if session.ended:
            self._waiting.pop(name, None)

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
        event, courier, notes = happening.event, self._context.courier, self._context.notes
        if happening.sequence <= self._cursor(name) or not self._belongs(name, session, event):
            return
        slots = []
        if isinstance(event, Receipt) and event.origin and event.origin.surface == place.surface:
            courier.mark(event.origin, "failed" if event.status == "dropped" else event.status)
        elif card := event_card(event, session, place):
            about = event.id or str(happening.sequence)
            slot = Slot("answer" if isinstance(event, Answer | BtwReply) else "notice", name, about)
            slots = await courier.deliver(slot, place, card)
        thread = notes.of(Thread)[name].but(cursor=happening.sequence)
        await notes.save(thread.but(ended_at=utc_now()) if thread.conductor else thread)
        await courier.forget(*slots)


def _origin(event: Event) -> Origin | None:
    return event.origin if isinstance(event, TurnEvent | Receipt) else None
