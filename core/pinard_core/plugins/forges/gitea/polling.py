"""What has changed. No list has a project's statuses, so each running pipeline costs a call."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

from pinard_core.plugins.forges.common.polling import BasePoller, BaseReading, fresh, fresh_and_open
from pinard_core.plugins.forges.gitea import pipelines, wire
from pinard_core.plugins.forges.gitea.api import PAGE, Api


@dataclass
class Reading(BaseReading):
    pull: wire.Pull
    target: wire.Branch | None
    # Of the head or, once merged, of the merge.
    statuses: list[wire.Status]
    # By the server's clock: when this head was first seen.
    head_since: datetime


def _marks(pull: wire.Pull) -> object:
    # The counts tell of a second comment within the one second that `updated_at` resolves.
    always = pull.updated_at, pull.state, pull.title, pull.target, pull.comments
    return (always, pull.sha, pull.mergeable) if pull.state == "open" else always


class Poller(BasePoller[Reading]):
    def __init__(self, api: Api, read: Callable[[int], Awaitable[Reading]]) -> None:
        super().__init__()
        self._api = api
        self._read = read
        self._newest: datetime | None = None

    async def _check(self, readings: list[Reading]) -> None:
        await self._list_changes(readings)
        await self._check_targets(fresh_and_open(readings))
        await self._check_statuses(fresh(readings))
        await self._reread_one(fresh(readings))

    async def _list_changes(self, readings: list[Reading]) -> None:
        query = {"state": "all", "sort": "recentupdate", "limit": PAGE}
        reply = await self._api.request("GET", "pulls", query)
        rows = {row.number: row for row in self._api.rows(wire.Pull, reply)}
        times = [row.updated_at for row in rows.values()]
        # Unless the page reaches back past the last poll's, a change may lie beyond it.
        gap = reply.has_next and (not self._newest or min(times) > self._newest)
        for reading in readings:
            row = rows.get(reading.number)
            reading.stale |= _marks(row) != _marks(reading.pull) if row else gap
        self._newest = max(times, default=None)

    async def _check_targets(self, readings: list[Reading]) -> None:
        """Neither a push to the target nor a change of its protection counts as an update."""
        branches = {name: await self._api.branch(name) for name in {one.pull.target for one in readings}}
        for reading in readings:
            target = branches[reading.pull.target]
            reading.stale |= not target or target != reading.target or target.tip != reading.snapshot.base

    async def _check_statuses(self, readings: list[Reading]) -> None:
        for reading in readings:
            if reading.running and reading.snapshot.state != "closed":
                commit = reading.snapshot.merged_as or reading.snapshot.head
                reading.stale |= await pipelines.reported(self._api, commit) != reading.statuses

    async def _reread_one(self, readings: list[Reading]) -> None:
        """Resolving a thread, running a job again and the end of a grace leave no trace in any list."""
        for reading in self._in_turn("reread", readings):
            reading.stale |= (await self._read(reading.number)).snapshot != reading.snapshot
