"""Which merge requests have changed, at a cost that does not grow with their number."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from pinard_core.model.forge import Pipeline
from pinard_core.plugins.forges.common.polling import OVERLAP, BasePoller, BaseReading, fresh_and_open
from pinard_core.plugins.forges.gitlab import notes, wire
from pinard_core.plugins.forges.gitlab.api import Api
from pinard_core.plugins.forges.gitlab.pipelines import list_pipelines, status_checks

# Of this many turns to be read again, one goes to a merge request that is far from a merge.
_TURNS = 4


@dataclass
class Reading(BaseReading):
    request: wire.MergeRequest
    runs: set[Hashable]
    approvals: wire.Approvals
    # What the verdict on its head was made from.
    counted: Sequence[wire.Pipeline]
    checks: Sequence[wire.StatusCheck]
    # By the server's clock: when its head came, until when it is known to hold, and when time outdates it.
    head_since: datetime
    as_of: datetime
    expires: datetime | None = None
    # Its target has just moved, and GitLab may not have looked for conflicts yet.
    unsure: bool = False
    rereads: int = 0


def marks(runs: Iterable[wire.Pipeline]) -> set[Hashable]:
    return {(run.id, run.status, run.updated_at) for run in runs}


async def approvals(api: Api, number: int) -> wire.Approvals:
    found = await api.find(wire.Approvals, f"merge_requests/{number}/approvals") or wire.Approvals()
    return found.but(approved_by=tuple(sorted(found.approved_by, key=lambda one: one.user.login)))


async def objectors(api: Api, request: wire.MergeRequest) -> tuple[str, ...]:
    path = f"merge_requests/{request.number}/reviewers"
    reviewers = await api.every(wire.Reviewer, path) if request.reviewers else []
    return tuple(sorted(one.user.login for one in reviewers if one.state == "requested_changes"))


def _differs(row: wire.MergeRequest, known: wire.MergeRequest) -> bool:
    fields = ["updated_at", "user_notes_count", "sha", "state", "draft", "title", "target"]
    fields += ["reviewers", "merge_when_pipeline_succeeds"]
    if not row.checking:
        fields += ["conflict", "detailed_merge_status"]
    return any(getattr(row, field) != getattr(known, field) for field in fields)


def _concerns(run: wire.Pipeline, request: wire.MergeRequest) -> bool:
    own = run.ref.startswith(f"refs/merge-requests/{request.number}/")
    return own or run.sha == (request.merged_as or request.sha)


class Poller(BasePoller[Reading]):
    def __init__(self, api: Api) -> None:
        super().__init__()
        self._api = api
        self._polls = count(1)

    def judged(self, pipeline: Pipeline) -> Reading | None:
        """The reading whose head has that verdict."""
        return next((one for one in self.readings.values() if one.snapshot.pipeline.id == pipeline.id), None)

    def remember(self, reading: Reading) -> None:
        if before := self.readings.get(reading.number):
            reading.runs |= before.runs
            reading.unsure = before.unsure or before.snapshot.base != reading.snapshot.base
            reading.rereads = before.rereads
        super().remember(reading)

    async def _check(self, readings: list[Reading]) -> None:
        turn = next(self._polls)
        await self._list_changes(readings)
        await self._check_target(fresh_and_open(readings), turn)
        await self._check_rules(fresh_and_open(readings))
        await self._reread_one(fresh_and_open(readings), turn)

    async def _rows(self, **query: object) -> list[wire.MergeRequest]:
        # Only this option gets past a cache, whose rows lack any comment that left `updated_at` unmoved.
        return await self._api.every(wire.MergeRequest, "merge_requests", with_labels_details="true", **query)

    async def _list_changes(self, readings: list[Reading]) -> None:
        api = self._api
        since = (min(reading.as_of for reading in readings) - OVERLAP).isoformat()
        rows = {row.number: row for row in await self._rows(updated_after=since)}
        now = api.clock
        runs = await list_pipelines(api, "pipelines", updated_after=since)
        for reading in readings:
            row = rows.get(reading.number)
            news = marks(run for run in runs if _concerns(run, reading.request)) - reading.runs
            expired = reading.expires and reading.expires <= now
            reading.stale |= bool(news or expired or (row and _differs(row, reading.request)))
            reading.runs |= news
            reading.as_of = now

    async def _check_target(self, readings: list[Reading], turn: int) -> None:
        """A push to the target does not count as an update of a merge request."""
        if not readings:
            return
        targets = sorted({reading.request.target for reading in readings})
        target = targets[turn % len(targets)]
        tip = await self._api.tip(target)
        for reading in readings:
            reading.stale |= reading.request.target == target and reading.snapshot.base != tip

    async def _check_rules(self, readings: list[Reading]) -> None:
        """Nor does a rule that is met or lifted. One list tells of all that wait for one."""
        asked = {r.number: r for r in readings if r.unsure or r.snapshot.blockers or r.snapshot.queued}
        if not asked:
            return
        for row in await self._rows(**{"iids[]": list(asked), "with_merge_status_recheck": "true"}):
            if reading := asked.get(row.number):
                # GitLab may ignore a list's request to check again, but never a snapshot's.
                reading.stale |= row.checking or _differs(row, reading.request)
                reading.unsure = False

    async def _reread_one(self, readings: list[Reading], turn: int) -> None:
        """Reviews, resolved threads and external status checks may leave no trace in any list."""
        near = [reading for reading in readings if _near_a_merge(reading)]
        others = [reading for reading in readings if not _near_a_merge(reading)]
        for reading in self._in_turn("reread", (near if turn % _TURNS else others) or readings):
            reading.rereads += 1
            reading.stale |= await self._part_differs(reading)

    async def _part_differs(self, reading: Reading) -> bool:
        """Read one of its parts, in turn, so that more of them make a poll no dearer."""
        api, seen, request = self._api, reading.snapshot, reading.request
        has = {
            "approvals": True,
            "threads": seen.unresolved_discussions,
            "reviewers": request.reviewers,
            "checks": reading.checks,
            "rights": not request.can_merge,
        }
        parts = [part for part in has if has[part]]
        path = f"merge_requests/{seen.number}"
        match parts[reading.rereads % len(parts)]:
            case "threads":
                threads = await api.every(wire.Discussion, f"{path}/discussions")
                return notes.unresolved(threads) != seen.unresolved_discussions
            case "reviewers":
                return await objectors(api, request) != seen.objectors
            case "checks":
                return await status_checks(api, seen.number) != reading.checks
            case "rights":
                return (await api.get(wire.MergeRequest, path)).can_merge
        return await approvals(api, seen.number) != reading.approvals


def _near_a_merge(reading: Reading) -> bool:
    return reading.snapshot.pipeline.checks.green or any(one.status == "pending" for one in reading.checks)
