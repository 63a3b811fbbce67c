"""Replies in sessions' threads: each thread's in order, and those that were missed before live ones."""

from collections import deque
from collections.abc import Sequence
from functools import partial

from pinard_bot.inbound.dispatch import Dispatch
from pinard_bot.inbound.requests import is_for_us
from pinard_bot.model.intent import parse_reply
from pinard_bot.model.platform import Amendment, Gone, Message, Rejected, SlowDown, Stop
from pinard_bot.outbound.chat_state import Thread
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import Urgency, retry
from pinard_core.model.errors import Unavailable
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Origin

# Past this, a thread's replies are read from its history instead.
_MOST_WAITING = 500


class Replies:
    def __init__(self, context: Context, dispatch: Dispatch) -> None:
        self._context = context
        self._dispatch = dispatch
        # By place, because sessions can follow each other in one thread.
        self._waiting: dict[Origin, deque[Message]] = {}
        # Threads that have been watched without a gap since their history was read.
        self._caught_up: set[Origin] = set()
        # Threads whose history the platform will not give yet.
        self._held: set[Origin] = set()
        # The threads that a catch-up has yet to look at, the next one last.
        self._behind: list[Thread] = []

    def received(self, thread: Thread, message: Message) -> None:
        waiting = self._waiting.setdefault(thread.place, deque())
        if len(waiting) < _MOST_WAITING:
            waiting.append(message)
        else:
            self._caught_up.discard(thread.place)
        if thread.place in self._held:
            self._stop_ahead(message)
        self.look(thread.id)

    def catch_up(self) -> None:
        """Read each thread's history after a gap: live sessions' first, and of those the lately active."""
        self._caught_up.clear()
        now = utc_now()
        watched = (thread for thread in self._context.notes.of(Thread).values() if thread.watched(now))
        self._behind = sorted(watched, key=lambda thread: (not thread.ended_at, thread.cursor))
        self._context.tasks.schedule("catch-up", self._look_in_turn)

    def look(self, name: str) -> None:
        if place := self._context.thread_of(name):
            self._context.tasks.schedule(("replies", place), partial(self._drain, place))

    async def _look_in_turn(self) -> None:
        # Within the budget for reads. A thread in which somebody writes is read at once, outside it.
        anywhere = Origin(surface=self._context.platform.name)
        while self._behind:
            await self._context.poster.outbox.call("read", anywhere, Urgency.EDIT, self._look_at_next)

    async def _look_at_next(self) -> None:
        while self._behind:
            name = self._behind.pop().id
            if (place := self._context.thread_of(name)) and place not in self._caught_up:
                self.look(name)
                return

    async def _drain(self, place: Origin) -> None:
        while session := self._context.notes.session_at(place):
            if place not in self._caught_up:
                await self._read_history(place)
            elif waiting := self._waiting.get(place):
                await self._dispatch.handle(waiting.popleft(), session)
            else:
                break
        self._waiting.pop(place, None)

    async def _read_history(self, place: Origin) -> None:
        self._caught_up.add(place)
        try:
            missed = await retry(partial(self._history, place))
            self._context.problems.clear("history")
        except Unavailable:
            self._caught_up.discard(place)
            raise
        except Gone:
            return
        except Rejected as error:
            self._context.problems.note(
                "history", f"Replies made while the bot was away are not read. {error}"
            )
            return
        finally:
            self._held.discard(place)
        ids = {message.id for message in missed}
        self._waiting[place] = deque((*missed, *(m for m in self._waiting.get(place, ()) if m.id not in ids)))

    async def _history(self, place: Origin) -> Sequence[Message]:
        try:
            return await self._context.platform.history(place, self._dispatch.heard(place).cursor)
        except SlowDown as error:
            self._held.add(place)
            for message in self._waiting.get(place, ()):
                self._stop_ahead(message)
            # The rest of the catch-up would be refused too.
            self._context.poster.outbox.pause("read", place, error.seconds)
            raise

    def _stop_ahead(self, message: Message) -> None:
        """Carry out a `stop` now. It also keeps its place in line, behind any replies that were missed."""
        if isinstance(message, Amendment) or not is_for_us(self._context, message):
            return
        if (reply := parse_reply(message.text, "")) and (
            reply.verb == "interrupt" or reply.values.get("stop")
        ):
            id = f"{message.id}:stop"
            stop = Stop(id=id, speaker=message.speaker, origin=message.origin, answer=message.answer)
            self._context.tasks.schedule(("arrival", id), partial(self._dispatch.handle, stop))
