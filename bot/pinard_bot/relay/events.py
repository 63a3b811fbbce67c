"""A session's events, into its thread: in order, and once each."""

import contextlib
from collections import deque
from functools import partial

from pinard_bot.cards import event_card
from pinard_bot.context import Context
from pinard_bot.courier import Slot
from pinard_bot.notes import Thread
from pinard_bot.relay.progress import Progress
from pinard_core.bus.client import Happening
from pinard_core.model.events import Answer, BtwReply, Receipt
from pinard_core.model.sessions import Origin, Session

# Past this, a thread that cannot keep up reads its events from the stream instead.
_MOST_WAITING = 64


class Events:
    def __init__(self, context: Context, progress: Progress, skip_to: int) -> None:
        self._context = context
        self._progress = progress
        self._skip_to = skip_to
        # A session with no entry here may have missed something.
        self._waiting: dict[str, deque[Happening]] = {}

    def happened(self, happening: Happening) -> None:
        name = happening.address.session
        self._progress.happened(name, happening.event)
        if (waiting := self._waiting.get(name)) is not None:
            waiting.append(happening)
            if len(waiting) > _MOST_WAITING:
                del self._waiting[name]
        self.look(name)

    def look(self, name: str) -> None:
        self._context.chores.kick(("events", name), partial(self._relay, name))

    async def _relay(self, name: str) -> None:
        place = self._context.thread_of(name)
        if not place or not (session := await self._context.view.get(Session, name)):
            return
        try:
            if name not in self._waiting:
                self._waiting[name] = deque()
                await self._read_stream(session, place)
            while waiting := self._waiting.get(name):
                await self._show(session, place, waiting.popleft())
        except BaseException:
            self._waiting.pop(name, None)
            raise
        if session.ended:
            self._waiting.pop(name, None)

    def _cursor(self, name: str) -> int:
        return max(self._context.notes.of(Thread)[name].cursor, self._skip_to)

    async def _read_stream(self, session: Session, place: Origin) -> None:
        reader = self._context.bus.events(session.address, self._cursor(session.id), follow=False)
        async with contextlib.aclosing(reader) as happenings:
            async for happening in happenings:
                self._progress.replayed(session.id, happening.event)
                await self._show(session, place, happening)

    async def _show(self, session: Session, place: Origin, happening: Happening) -> None:
        if happening.sequence <= self._cursor(session.id):
            return
        event, courier, notes = happening.event, self._context.courier, self._context.notes
        slots = []
        if isinstance(event, Receipt) and event.origin and event.origin.surface == place.surface:
            courier.mark(event.origin, "failed" if event.status == "dropped" else event.status)
        elif card := event_card(event, session, place):
            about = event.id or str(happening.sequence)
            slot = Slot("answer" if isinstance(event, Answer | BtwReply) else "notice", session.id, about)
            slots = await courier.deliver(slot, place, card)
        await notes.save(notes.of(Thread)[session.id].but(cursor=happening.sequence))
        await courier.forget(*slots)
