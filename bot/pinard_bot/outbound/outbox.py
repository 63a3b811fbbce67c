"""One queue of outgoing calls for each channel, and what is done when a platform's call fails."""

import asyncio
import contextlib
import heapq
import itertools
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from enum import IntEnum, auto
from typing import TypeVar

from pinard_bot.model.platform import SlowDown, TryAgain
from pinard_core.system.service import pauses

T = TypeVar("T")


class Urgency(IntEnum):
    ASK = auto()
    ROOT = auto()
    ANSWER = auto()
    EDIT = auto()
    PROGRESS = auto()


async def retry(call: Callable[[], Awaitable[T]], attempts: int = 5) -> T:
    """Repeat a call that is safe to repeat, waiting as told. The last failure is raised."""
    for pause in itertools.islice(pauses(0.2, 5), attempts - 1):
        try:
            return await call()
        except SlowDown as error:
            await asyncio.sleep(error.seconds)
        except TryAgain:
            await asyncio.sleep(pause)
    return await call()


class _Channel:
    def __init__(self) -> None:
        self.waiting: list[tuple[Urgency, int, asyncio.Future[None]]] = []
        self.taken = False
        self.closed_until = 0.0

    def hand_on(self) -> None:
        # The next caller is chosen after the pause, so that an ask that came during it goes first.
        if (pause := self.closed_until - time.monotonic()) > 0:
            asyncio.get_running_loop().call_later(pause, self.hand_on)
            return
        while self.waiting:
            if not (turn := heapq.heappop(self.waiting)[2]).done():
                turn.set_result(None)
                return
        self.taken = False


class Outbox:
    """Orders each channel's calls. A call decides what to send in its turn, which is how edits merge."""

    def __init__(self) -> None:
        self._channels: defaultdict[str, _Channel] = defaultdict(_Channel)
        self._order = itertools.count()

    async def call(self, channel: str, urgency: Urgency, call: Callable[[], Awaitable[T]]) -> T:
        """Make the call in its turn. If the platform says to wait, the whole channel does."""
        queue, order = self._channels[channel], next(self._order)
        while True:
            async with self._turn(queue, urgency, order):
                try:
                    return await call()
                except SlowDown as error:
                    queue.closed_until = time.monotonic() + error.seconds

    @contextlib.asynccontextmanager
    async def _turn(self, queue: _Channel, urgency: Urgency, order: int) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        if queue.taken:
            heapq.heappush(queue.waiting, (urgency, order, turn))
        else:
            queue.taken = True
            turn.set_result(None)
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                queue.hand_on()
