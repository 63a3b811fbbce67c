"""The order and pace of outgoing calls, and what is done when a platform's call fails."""

import asyncio
import bisect
import contextlib
import itertools
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import TypeVar

from pinard_bot.model.platform import SlowDown, TryAgain
from pinard_bot.model.rate_limits import Method, RateLimits
from pinard_core.model.sessions import Origin
from pinard_core.system.service import pauses

T = TypeVar("T")

# People read these in order. The other methods are slow or unseen, so each has a queue of its own.
_IN_ORDER = ("post", "edit", "delete")


class Urgency(IntEnum):
    ASK = auto()
    ROOT = auto()
    ANSWER = auto()
    NOTICE = auto()
    # These two can wait, and so keep to a budget.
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


@dataclass(order=True)
class _Caller:
    urgency: Urgency
    order: int
    queue: tuple[str, str] = field(compare=False)
    limit: tuple[Method, str] = field(compare=False)
    turn: asyncio.Event = field(compare=False, default_factory=asyncio.Event)


class Outbox:
    """Makes each channel's calls one at a time, the most urgent first, as the platform's limits allow.

    A call decides what to send in its turn, which is how edits merge.
    """

    def __init__(self, rates: RateLimits) -> None:
        self._rates = rates
        self._order = itertools.count()
        self._waiting: list[_Caller] = []
        self._taken: set[tuple[str, str]] = set()
        # By limit: the end of a pause that the platform asked for, and the times of the latest calls.
        self._closed_until: dict[tuple[Method, str], float] = {}
        self._made: dict[tuple[Method, str], deque[float]] = {}
        self._timer: asyncio.TimerHandle | None = None

    async def call(
        self, method: Method, place: Origin, urgency: Urgency, call: Callable[[], Awaitable[T]]
    ) -> T:
        """Make the call in its turn. If the platform says to wait, only calls under the same limit do."""
        queue = ("" if method in _IN_ORDER else method, self._rates.channel(place))
        limit, order = self._rates.limit(method, place), next(self._order)
        while True:
            async with self._turn(_Caller(urgency, order, queue, limit)):
                try:
                    return await call()
                except SlowDown as error:
                    self.pause(method, place, error.seconds)

    def pause(self, method: Method, place: Origin, seconds: float) -> None:
        self._closed_until[self._rates.limit(method, place)] = time.monotonic() + seconds

    @contextlib.asynccontextmanager
    async def _turn(self, caller: _Caller) -> AsyncIterator[None]:
        bisect.insort(self._waiting, caller)
        if caller.queue not in self._taken:
            self._hand_on()
        try:
            await caller.turn.wait()
            yield
        finally:
            if caller.turn.is_set():
                self._taken.remove(caller.queue)
            else:
                self._waiting.remove(caller)
            self._hand_on()

    def _hand_on(self) -> None:
        """Start every call that may start. An ask that came during a pause thus goes first after it."""
        now, soonest = time.monotonic(), math.inf
        self._closed_until = {limit: end for limit, end in self._closed_until.items() if end > now}
        for caller in self._waiting:
            if caller.queue in self._taken:
                continue
            if (free_at := self._free_at(caller)) > now:
                soonest = min(soonest, free_at)
                continue
            self._taken.add(caller.queue)
            caller.turn.set()
            if budget := self._rates.budgets.get(caller.limit[0]):
                self._made.setdefault(caller.limit, deque(maxlen=budget.calls)).append(now)
        self._waiting = [caller for caller in self._waiting if not caller.turn.is_set()]
        if self._timer:
            self._timer.cancel()
        if soonest < math.inf:
            self._timer = asyncio.get_running_loop().call_later(soonest - now, self._hand_on)

    def _free_at(self, caller: _Caller) -> float:
        budget = self._rates.budgets.get(caller.limit[0]) if caller.urgency >= Urgency.EDIT else None
        paced = budget.free_at(self._made.get(caller.limit, ())) if budget else 0
        return max(paced, self._closed_until.get(caller.limit, 0))
