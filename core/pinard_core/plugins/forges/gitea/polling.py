"""What has changed. No list has a project's statuses, so each running pipeline costs a call."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from pinard_core.model.forge import Checks, Snapshot
from pinard_core.plugins.forges.gitea import pipelines, wire
from pinard_core.plugins.forges.gitea.api import PAGE, Api


@dataclass
class Reading:
    """A snapshot, and what it was made from."""

    pull: wire.Pull
    snapshot: Snapshot
    target: wire.Branch | None
    # Of the head or, once merged, of the merge.
    statuses: list[wire.Status]
    # By the server's clock: when this head was first seen.
    head_since: datetime
    stale: bool = False
    reread_at: int = 0

    @property
    def waits(self) -> bool:
        seen = self.snapshot
        runs = (seen.target_pipeline or seen.pipeline, *seen.tag_pipelines)
        return seen.state != "closed" and any(run.checks is Checks.RUNNING for run in runs)


def _marks(pull: wire.Pull) -> object:
    # The counts tell of a second comment within the one second that `updated_at` resolves.
    always = pull.updated_at, pull.state, pull.title, pull.base.label, pull.comments
    return (always, pull.head.sha, pull.mergeable) if pull.state == "open" else always


class Poller:
    def __init__(self, api: Api, read: Callable[[int], Awaitable[Reading]]) -> None:
        self._api = api
        self._read = read
        self._turns = count(1)
        self._newest: datetime | None = None
        self.readings: dict[int, Reading] = {}

    def remember(self, reading: Reading) -> None:
        if before := self.readings.get(reading.pull.number):
            reading.reread_at = before.reread_at
        self.readings[reading.pull.number] = reading

    def doubt(self, number: int) -> None:
        """Every poll will name it, until a snapshot of it succeeds."""
        if number in self.readings:
            self.readings[number].stale = True

    async def poll(self, watched: Mapping[int, Snapshot]) -> set[int]:
        held = {number: self.readings[number] for number in watched if number in self.readings}
        for step in (self._list_changes, self._check_targets, self._check_statuses, self._reread_one):
            if current := [reading for reading in held.values() if not reading.stale]:
                await step(current)
        return {number for number in watched if number not in held or held[number].stale}

    async def _list_changes(self, readings: list[Reading]) -> None:
        query = {"state": "all", "sort": "recentupdate", "limit": PAGE}
        reply = await self._api.request("GET", "pulls", query)
        rows = {row.number: row for row in self._api.rows(wire.Pull, reply)}
        times = [row.updated_at for row in rows.values()]
        # Unless the page reaches back past the last poll's, a change may lie beyond it.
        gap = reply.has_next and (not self._newest or min(times) > self._newest)
        for reading in readings:
            row = rows.get(reading.pull.number)
            reading.stale |= _marks(row) != _marks(reading.pull) if row else gap
        self._newest = max(times, default=None)

    async def _check_targets(self, readings: list[Reading]) -> None:
        """Neither a push to the target nor a change of its protection counts as an update."""
        pulls = [reading for reading in readings if reading.snapshot.state == "open"]
        tips = {name: await self._api.branch(name) for name in {one.pull.base.label for one in pulls}}
        for reading in pulls:
            tip = tips[reading.pull.base.label]
            reading.stale |= not tip or tip != reading.target or tip.commit.id != reading.snapshot.base

    async def _check_statuses(self, readings: list[Reading]) -> None:
        for reading in readings:
            if reading.waits:
                commit = reading.snapshot.merged_as or reading.snapshot.head
                reading.stale |= await pipelines.reported(self._api, commit) != reading.statuses

    async def _reread_one(self, readings: list[Reading]) -> None:
        """Resolving a thread, running a job again and the end of a grace leave no trace in any list."""
        reading = min(readings, key=lambda one: one.reread_at)
        reading.reread_at = next(self._turns)
        reading.stale |= (await self._read(reading.pull.number)).snapshot != reading.snapshot
