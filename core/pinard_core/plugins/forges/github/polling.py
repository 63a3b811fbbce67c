"""Which pull requests have changed. Every REST call here is conditional, so a quiet one costs no quota."""

from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime, timedelta

from pinard_core.plugins.forges.common.polling import OVERLAP, BasePoller, BaseReading, fresh, fresh_and_open
from pinard_core.plugins.forges.github import wire
from pinard_core.plugins.forges.github.api import Api
from pinard_core.plugins.forges.github.checks import Checker, Results
from pinard_core.plugins.forges.github.rules import Rules

# Free answers still count towards the secondary limit of 900 requests a minute, so a poll takes turns.
_MOST_RUNNING = 10
_MOST_FINISHED = 3


@dataclass
class Reading(BaseReading):
    # While GitHub checks it again, with the last that was known of that commit's conflicts and blocks.
    pull: wire.Pull
    rules: Rules
    results: Results
    threads: list[wire.Thread]
    # By the server's clock: until when it is known to hold.
    as_of: datetime


async def threads(api: Api, number: int) -> list[wire.Thread]:
    return await api.nodes(wire.Thread, "pullRequest", number, "reviewThreads", wire.THREAD)


def _marks(pull: wire.Pull) -> object:
    return pull.updated_at, pull.state, pull.sha, pull.target, pull.draft, pull.title


class Poller(BasePoller[Reading]):
    def __init__(self, api: Api, checker: Checker) -> None:
        super().__init__()
        self._api = api
        self._checker = checker

    def remember(self, reading: Reading) -> None:
        # Dates are in whole seconds, so a second change in that same second would not show.
        reading.stale |= abs(reading.as_of - reading.pull.updated_at) < timedelta(seconds=1)
        super().remember(reading)

    def forget(self, number: int) -> None:
        super().forget(number)
        self._checker.forget(number)

    async def _check(self, readings: list[Reading]) -> None:
        await self._list_changes(readings)
        await self._check_targets(fresh_and_open(readings))
        await self._check_results(fresh(readings))
        await self._check_merging(fresh_and_open(readings))
        await self._check_threads(fresh_and_open(readings))

    async def _list_changes(self, readings: list[Reading]) -> None:
        api, now = self._api, self._api.clock
        since = min(reading.as_of for reading in readings) - OVERLAP
        rows: dict[int, wire.Pull] = {}
        newest_first = api.pages("pulls", state="all", sort="updated", direction="desc", per_page=30)
        async with aclosing(newest_first) as pages:
            async for page in pages:
                found = api.rows(wire.Pull, page)
                rows |= {row.number: row for row in found}
                if found and found[-1].updated_at < since:
                    break
        for reading in readings:
            row = rows.get(reading.number, reading.pull)
            reading.stale |= _marks(row) != _marks(reading.pull)
            reading.as_of = now

    async def _check_targets(self, readings: list[Reading]) -> None:
        """A push to the target, or a change of its rules, leaves no mark on the pull request."""
        names = {reading.pull.target for reading in readings}
        targets = {name: (await self._api.tip(name), await self._api.rules(name)) for name in names}
        for reading in readings:
            reading.stale |= targets[reading.pull.target] != (reading.snapshot.base, reading.rules)

    async def _check_results(self, readings: list[Reading]) -> None:
        running = self._in_turn("checks", [one for one in readings if one.running], _MOST_RUNNING)
        finished = self._in_turn("checks", [one for one in readings if not one.running], _MOST_FINISHED)
        for reading in (*running, *finished):
            if await self._checker.results(reading.pull, reading.rules) != reading.results:
                reading.stale = True

    async def _check_merging(self, readings: list[Reading]) -> None:
        """Nor does a block that comes or clears, or being dropped from the queue."""
        held = self._in_turn("state", [one for one in readings if not one.pull.clean], _MOST_FINISHED)
        for reading in (*held, *self._in_turn("state", [one for one in readings if one.pull.clean])):
            pull = await self._api.pull(reading.number)
            reading.stale |= pull.mergeable_state != reading.pull.mergeable_state
        for reading in self._in_turn("queue", [one for one in readings if one.snapshot.queued]):
            reading.stale |= not (await self._api.merge_state(reading.number)).queued

    async def _check_threads(self, readings: list[Reading]) -> None:
        """Resolving a thread shows only in GraphQL, which has no conditional requests."""
        for reading in self._in_turn("threads", [one for one in readings if one.threads]):
            if await threads(self._api, reading.number) != reading.threads:
                reading.stale = True
