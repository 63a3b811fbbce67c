"""Which pull requests have changed. Every REST call here is conditional, so a quiet one costs no quota."""

from collections.abc import Iterable
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from pinard_core.model.forge import Checks
from pinard_core.plugins.forges.github import wire
from pinard_core.plugins.forges.github.api import Api
from pinard_core.plugins.forges.github.checks import Checker, Results
from pinard_core.plugins.forges.github.merging import Way
from pinard_core.plugins.forges.github.rules import Rules

# A slow write shows later than it is dated.
_OVERLAP = timedelta(minutes=2)
# Free answers still count towards the secondary limit of 900 requests a minute, so a poll takes turns.
_MOST_RUNNING = 10
_MOST_FINISHED = 3


@dataclass
class Reading:
    """What a snapshot was made from."""

    # While GitHub checks it again, with the last that was known of that commit's conflicts and blocks.
    pull: wire.Pull
    target_tip: str
    rules: Rules
    way: Way
    results: Results
    threads: list[wire.Thread]
    # By the server's clock: until when it is known to hold.
    as_of: datetime
    stale: bool = False

    @property
    def running(self) -> bool:
        head, target, tags = self.results
        return any(one.checks is Checks.RUNNING for one in (target or head, *tags))


async def threads(api: Api, number: int) -> list[wire.Thread]:
    return await api.nodes(wire.Thread, "pullRequest", number, "reviewThreads", wire.THREAD)


def _marks(pull: wire.Pull) -> object:
    return pull.updated_at, pull.state, pull.head.sha, pull.base.ref, pull.draft, pull.title


class Poller:
    def __init__(self, api: Api, checker: Checker) -> None:
        self._api = api
        self._checker = checker
        self._readings: dict[int, Reading] = {}
        self._again: set[int] = set()
        self._turns = count(1)
        self._last_turn: dict[tuple[str, int], int] = {}

    def last(self, number: int) -> Reading | None:
        return self._readings.get(number)

    def remember(self, reading: Reading) -> None:
        # Dates are in whole seconds, so a second change in that same second would not show.
        fresh = abs(reading.as_of - reading.pull.updated_at) < timedelta(seconds=1)
        reading.stale |= fresh
        self._readings[reading.pull.number] = reading

    def doubt(self, number: int) -> None:
        """Every poll will name it, until a snapshot of it succeeds."""
        if number in self._readings:
            self._readings[number].stale = True

    def again(self, number: int) -> None:
        """The next poll will name it, whatever snapshots come first."""
        self._again.add(number)

    def forget(self, number: int) -> None:
        self._readings.pop(number, None)
        self._again.discard(number)
        self._last_turn = {key: turn for key, turn in self._last_turn.items() if key[1] != number}

    async def poll(self, watched: Iterable[int]) -> set[int]:
        held = {number: self._readings.get(number) for number in watched}
        if current := [reading for reading in held.values() if reading and not reading.stale]:
            await self._list_changes(current)
            await self._check_targets(_open(current))
            await self._check_results([reading for reading in current if not reading.stale])
            await self._check_merging(_open(current))
            await self._check_threads(_open(current))
        again, self._again = self._again, set()
        return {number for number, reading in held.items() if not reading or reading.stale or number in again}

    async def _list_changes(self, readings: list[Reading]) -> None:
        api, now = self._api, self._api.clock
        since = min(reading.as_of for reading in readings) - _OVERLAP
        rows: dict[int, wire.Pull] = {}
        newest_first = api.pages("pulls", state="all", sort="updated", direction="desc", per_page=30)
        async with aclosing(newest_first) as pages:
            async for page in pages:
                found = api.rows(wire.Pull, page)
                rows |= {row.number: row for row in found}
                if found and found[-1].updated_at < since:
                    break
        for reading in readings:
            row = rows.get(reading.pull.number, reading.pull)
            reading.stale |= _marks(row) != _marks(reading.pull)
            reading.as_of = now

    async def _check_targets(self, readings: list[Reading]) -> None:
        """A push to the target, or a change of its rules, leaves no mark on the pull request."""
        names = {reading.pull.base.ref for reading in readings}
        targets = {name: (await self._api.tip(name), await self._api.rules(name)) for name in names}
        for reading in readings:
            reading.stale |= targets[reading.pull.base.ref] != (reading.target_tip, reading.rules)

    async def _check_results(self, readings: list[Reading]) -> None:
        running = self._in_turn("checks", [one for one in readings if one.running], _MOST_RUNNING)
        finished = self._in_turn("checks", [one for one in readings if not one.running], _MOST_FINISHED)
        for reading in (*running, *finished):
            if await self._checker.results(reading.pull, reading.rules) != reading.results:
                reading.stale = True

    async def _check_merging(self, readings: list[Reading]) -> None:
        """Nor does a block that comes or clears, or being dropped from the queue."""
        held = self._in_turn("state", [one for one in readings if not one.pull.clean], _MOST_FINISHED)
        for reading in (*held, *self._in_turn("state", [one for one in readings if one.pull.clean], 1)):
            pull = await self._api.pull(reading.pull.number)
            reading.stale |= pull.mergeable_state != reading.pull.mergeable_state
        for reading in self._in_turn("queue", [one for one in readings if one.way.queued], 1):
            reading.stale |= not (await self._api.standing(reading.pull.number)).queued

    async def _check_threads(self, readings: list[Reading]) -> None:
        """Resolving a thread shows only in GraphQL, which has no conditional requests."""
        for reading in self._in_turn("threads", [one for one in readings if one.threads], 1):
            if await threads(self._api, reading.pull.number) != reading.threads:
                reading.stale = True

    def _in_turn(self, queue: str, readings: list[Reading], most: int) -> list[Reading]:
        chosen = sorted(readings, key=lambda one: self._last_turn.get((queue, one.pull.number), 0))[:most]
        self._last_turn |= {(queue, one.pull.number): next(self._turns) for one in chosen}
        return chosen


def _open(readings: list[Reading]) -> list[Reading]:
    return [reading for reading in readings if reading.pull.state == "open" and not reading.stale]
