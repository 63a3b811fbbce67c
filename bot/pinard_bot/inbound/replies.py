"""Replies in sessions' threads: each thread's in order, and those that were missed before live ones."""

from collections import deque
from collections.abc import Sequence
from functools import partial

from pinard_bot.inbound.dispatch import Dispatch
from pinard_bot.model.platform import Gone, Message, Rejected
from pinard_bot.outbound.chat_state import Thread
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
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

    def received(self, thread: Thread, message: Message) -> None:
        waiting = self._waiting.setdefault(thread.place, deque())
        if len(waiting) < _MOST_WAITING:
            waiting.append(message)
        else:
            self._caught_up.discard(thread.place)
        self.look(thread.id)

    def catch_up(self) -> None:
        self._caught_up.clear()
        threads = self._context.notes.of(Thread).values()
        for thread in threads:
            if not thread.ended_at:
                self.look(thread.id)
        ended = [t.id for t in threads if t.ended_at and t.watched(utc_now())]
        self._context.tasks.schedule("ended threads", partial(self._look_in_turn, ended))

    def look(self, name: str) -> None:
        if place := self._context.thread_of(name):
            self._context.tasks.schedule(("replies", place), partial(self._drain, place))

    async def _look_in_turn(self, names: Sequence[str]) -> None:
        # One at a time, to leave the platform's allowance of history calls to live sessions.
        for name in names:
            self.look(name)
            await self._context.tasks.finished(("replies", self._context.thread_of(name)))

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
            cursor = self._dispatch.heard(place).cursor
            missed = await retry(partial(self._context.platform.history, place, cursor))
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
        ids = {message.id for message in missed}
        self._waiting[place] = deque((*missed, *(m for m in self._waiting.get(place, ()) if m.id not in ids)))
