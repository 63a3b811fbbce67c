"""A running turn's progress, edited at a pace that the platform can bear.

The root carries the first turn's. By a later turn the root is far above, so that gets a message of its own,
which is deleted when the turn ends.
"""

import asyncio
from dataclasses import dataclass, field
from functools import partial

from pinard_bot.model.cards import is_task
from pinard_bot.model.progress_cards import LiveTurn, with_send_now
from pinard_bot.outbound.chat_state import Shown
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.poster import Slot
from pinard_bot.outbound.relay.roots import Roots
from pinard_core.features.conductors.model.consulting import unprompted
from pinard_core.model.cards import Card
from pinard_core.model.events import Answer, Event, Receipt, SessionEnded, TurnEnded, TurnStarted
from pinard_core.model.messages import Output
from pinard_core.model.sessions import Address, Origin, Session
from pinard_core.system.service import first, woken


@dataclass
class _Turn:
    slot: Slot
    live: LiveTurn = field(default_factory=LiveTurn)
    over: bool = False
    ending: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def message(self) -> str:
        return self.slot.about.partition(":")[2]


class Progress:
    def __init__(self, context: Context, roots: Roots) -> None:
        self._context = context
        self._roots = roots
        self._turns: dict[str, _Turn] = {}
        # Output and events travel apart, so either can be a turn ahead of the other.
        self._started = context.turns
        self._finished: dict[str, str] = {}
        # By session: the messages from this platform that wait behind its turn.
        self._queued: dict[str, set[str]] = {}
        context.on_queued.append(self._offer_send_now)

    def start(self) -> None:
        """Take up the messages that the last run left, and close those whose turn has ended."""
        for note in list(self._context.notes.of(Shown).values()):
            if note.kind == "progress":
                self._end(note.session)
                self._turns[note.session] = _Turn(Slot("progress", note.session, note.about))
                session = self._context.view.current(Session, note.session)
                if not (session and session.busy):
                    self._end(note.session)

    def output(self, address: Address, output: Output) -> None:
        if self._finished.get(address.session) == output.turn:
            return
        # A turn that goes on under a new worker gets a new post, which must not be taken for the old.
        turn = self._begin(Slot("progress", address.session, f"{output.launch}:{output.turn}"))
        turn.live.add(output)
        self._schedule(turn)

    def _offer_send_now(self, name: str, message: str) -> None:
        started, session = self._started.get(name), self._context.view.current(Session, name)
        # A conductor may be busy for another thread, and a terminal's progress takes no buttons.
        if not (session and session.busy) or session.conducts or self._context.local:
            return
        if started and started.message == message:
            return
        self._queued.setdefault(name, set()).add(message)
        if turn := self._turns.get(name):
            self._schedule(turn)
        elif started and name not in self._finished:
            self._schedule(self._begin(Slot("progress", name, f"{started.launch}:{started.message}")))

    def happened(self, name: str, event: Event) -> None:
        """An event as it happens, however far behind the thread is."""
        match event:
            case TurnStarted():
                self._started[name] = event
                self._finished.pop(name, None)
                self._queued.get(name, set()).discard(event.message)
            case Receipt() if event.message in self._queued.get(name, ()):
                self._queued[name].remove(event.message)
                if turn := self._turns.get(name):
                    self._schedule(turn)
            case TurnEnded():
                self._finished[name] = event.message
                self._end(name, only=event.message)
            case Answer() | SessionEnded():
                started = self._started.get(name)
                self._end(name, only=started.message if started else None)

    def replayed(self, name: str, event: Event) -> None:
        """An event that may be old, and so can end only the turn that it names."""
        if isinstance(event, TurnEnded):
            self._end(name, only=event.message)

    def session_ended(self, name: str) -> None:
        self._end(name)
        self._started.pop(name, None)
        self._finished.pop(name, None)
        self._queued.pop(name, None)

    def _begin(self, slot: Slot) -> _Turn:
        if (name := slot.session) not in self._turns or self._turns[name].slot != slot:
            self._end(name)
            self._turns[name] = _Turn(slot)
        return self._turns[name]

    def _end(self, name: str, only: str | None = None) -> None:
        if (turn := self._turns.get(name)) and only in (None, turn.message):
            del self._turns[name]
            turn.over = True
            turn.ending.set()
            self._schedule(turn)

    def _schedule(self, turn: _Turn) -> None:
        self._context.tasks.schedule(turn.slot, partial(self._show, turn))

    async def _show(self, turn: _Turn) -> None:
        poster = self._context.poster
        if not turn.over:
            # Platforms limit edits for the whole app, so the running turns share one pace.
            await woken(turn.ending, poster.limits.progress_seconds * len(self._turns))
        name = turn.slot.session
        if is_task(name, turn.message) and not (self._context.local or poster.posted(turn.slot)):
            if not turn.over:
                self._roots.progress[name] = partial(self._card, turn)
            elif not ((now := self._turns.get(name)) and now.message == turn.message):
                self._roots.progress.pop(name, None)
            self._roots.redraw(name)
        elif turn.over:
            await poster.remove(turn.slot)
        elif place := await self._place(turn):
            showing = poster.show(turn.slot, place, lambda _: None if turn.over else self._card(turn))
            # An edit may wait long for its turn, and must not hold up the message's removal.
            await (first(showing, turn.ending.wait()) if poster.posted(turn.slot) else showing)

    async def _place(self, turn: _Turn) -> Origin | None:
        slot = turn.slot
        if posted := self._context.poster.posted(slot):
            return posted.but(message="")
        session = await self._context.view.get(Session, slot.session)
        if not (session and session.conducts):
            return self._context.thread_of(slot.session)
        # A conductor's progress is shown only to someone who is known to wait for this very turn.
        started = self._started.get(session.id)
        if not started or started.message != turn.message or unprompted(started.origin):
            return None
        return thread.place if (thread := self._context.thread_for(session, started.origin)) else None

    def _card(self, turn: _Turn) -> Card:
        card, name = turn.live.card(self._context.poster.redact), turn.slot.session
        return with_send_now(card, name, len(self._queued.get(name, ())))
