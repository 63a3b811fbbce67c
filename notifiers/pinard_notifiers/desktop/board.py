"""Which asks call for this person now, and which of those share one summary."""

from collections.abc import Iterable
from typing import NamedTuple

from pinard_core.features.asks.model.reminders import spares
from pinard_core.model.asks import Ask

# A burst is more than this many calls, each within that many seconds of the one before.
MOST_AT_ONCE = 3
BURST_SECONDS = 5


class Call(NamedTuple):
    """One claim on a person's attention. Each reminder is a new one."""

    ask: str
    reminders: int


class Layout(NamedTuple):
    alone: list[Call]
    summed_up: list[Call]


def calls(asks: Iterable[Ask], person: str, *, hears_all: bool) -> list[Call]:
    """The person's calls, oldest first. The local admin is in no list of people, and hears every reminder."""
    return [
        Call(ask.id, sum(hears_all or person in nudge.people for nudge in ask.nudges[1:]))
        for ask in sorted(asks, key=lambda ask: ask.created_at)
        if person not in ask.seen_by and not ask.covered_by and not spares(ask, "" if hears_all else person)
    ]


class Board:
    """Remembers when each call was first heard, and what the person did with it."""

    def __init__(self) -> None:
        self._heard: dict[Call, float] = {}
        self.put_aside: set[Call] = set()
        self.singled_out: set[Call] = set()

    def arrange(self, current: list[Call], now: float, most: int | None = None) -> Layout:
        """Lay the calls out in at most that many popups, the summary included."""
        self._heard = {call: self._heard.get(call, now) for call in current}
        self.put_aside &= self._heard.keys()
        self.singled_out &= self._heard.keys()
        waiting = [call for call in current if call not in self.put_aside]
        crowded = self._in_bursts([call for call in waiting if call not in self.singled_out])
        alone = sorted((call for call in waiting if call not in crowded), key=self.singled_out.__contains__)
        if most and len(alone) + bool(crowded) > most:
            crowded.update(alone[: len(alone) - most + 1])
        return Layout([c for c in waiting if c not in crowded], [c for c in waiting if c in crowded])

    def _in_bursts(self, waiting: list[Call]) -> set[Call]:
        runs: list[list[Call]] = []
        for call in sorted(waiting, key=self._heard.__getitem__):
            if not runs or self._heard[call] - self._heard[runs[-1][-1]] > BURST_SECONDS:
                runs.append([])
            runs[-1].append(call)
        return {call for run in runs if len(run) > MOST_AT_ONCE for call in run}
