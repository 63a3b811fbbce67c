"""What every forge's poll keeps: the last reading of each merge request, and whether it is in doubt."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from typing import Generic, TypeVar

from pinard_core.model.forge import Checks, Snapshot

# A slow write shows later than it is dated, and on GitLab a comment moves a date at most once a minute.
OVERLAP = timedelta(minutes=2)


@dataclass
class BaseReading:
    """A snapshot. Each forge adds what it was made from."""

    snapshot: Snapshot
    stale: bool

    @property
    def number(self) -> int:
        return self.snapshot.number

    @property
    def running(self) -> bool:
        seen = self.snapshot
        runs = (seen.target_pipeline or seen.pipeline, *seen.tag_pipelines)
        return any(run.checks is Checks.RUNNING for run in runs)


R = TypeVar("R", bound=BaseReading)


class BasePoller(ABC, Generic[R]):
    def __init__(self) -> None:
        self.readings: dict[int, R] = {}
        self._again: set[int] = set()
        self._turns = count(1)
        self._last_turn: dict[tuple[str, int], int] = {}

    @abstractmethod
    async def _check(self, readings: list[R]) -> None:
        """Ask the forge, and mark those that may have changed as stale. There is at least one."""

    async def poll(self, watched: Iterable[int]) -> set[int]:
        held = {number: self.readings.get(number) for number in watched}
        if current := fresh(filter(None, held.values())):
            await self._check(current)
        again, self._again = self._again, set()
        return {number for number, reading in held.items() if not reading or reading.stale or number in again}

    def remember(self, reading: R) -> None:
        self.readings[reading.number] = reading

    def mark_stale(self, number: int) -> None:
        """Have every poll name it, until a snapshot of it succeeds."""
        if number in self.readings:
            self.readings[number].stale = True

    def again(self, number: int) -> None:
        """Have the next poll name it, whatever snapshots come first."""
        self._again.add(number)

    def forget(self, number: int) -> None:
        self.readings.pop(number, None)
        self._again.discard(number)
        self._last_turn = {key: turn for key, turn in self._last_turn.items() if key[1] != number}

    def _in_turn(self, queue: str, readings: list[R], most: int = 1) -> list[R]:
        """Choose those that have waited longest in that queue."""
        chosen = sorted(readings, key=lambda one: self._last_turn.get((queue, one.number), 0))[:most]
        self._last_turn |= {(queue, one.number): next(self._turns) for one in chosen}
        return chosen


def fresh(readings: Iterable[R]) -> list[R]:
    return [reading for reading in readings if not reading.stale]


def fresh_and_open(readings: Iterable[R]) -> list[R]:
    return [reading for reading in fresh(readings) if reading.snapshot.state == "open"]
