"""Which merge requests have changed, at a cost that does not grow with their number."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from pinard_core.model.forge import Snapshot
from pinard_core.plugins.forge.access import segment
from pinard_core.plugins.gitlab import notes, wire
from pinard_core.plugins.gitlab.api import Api
from pinard_core.plugins.gitlab.pipelines import list_pipelines

# A comment moves `updated_at` at most once a minute, and a slow write shows later than it is dated.
_OVERLAP = timedelta(minutes=2)
# Of this many turns to be read again, one goes to a merge request that is not green.
_TURNS = 4


@dataclass
class Reading:
    """What a snapshot was made from."""

    request: wire.MergeRequest
    snapshot: Snapshot
    runs: set[Hashable]
    # By the server's clock: until when it is known to hold, and when time alone outdates it.
    as_of: datetime
    expires: datetime | None = None
    stale: bool = False
    # Its target has moved, and GitLab has not yet said whether they conflict.
    unsure: bool = False
    rereads: int = 0


def marks(runs: Iterable[wire.Pipeline]) -> set[Hashable]:
    return {(run.id, run.status, run.updated_at) for run in runs}


async def approvers(api: Api, number: int) -> tuple[str, ...]:
    approvals = await api.find(wire.Approvals, f"merge_requests/{number}/approvals") or wire.Approvals()
    return tuple(sorted(one.user.username for one in approvals.approved_by))


def _differs(row: wire.MergeRequest, known: wire.MergeRequest) -> bool:
    fields = ("updated_at", "user_notes_count", "sha", "state", "draft", "title", "target_branch")
    if any(getattr(row, field) != getattr(known, field) for field in fields):
        return True
    return not row.checking and row.conflict != known.conflict


def _concerns(run: wire.Pipeline, request: wire.MergeRequest) -> bool:
    own = run.ref.startswith(f"refs/merge-requests/{request.iid}/")
    return own or run.sha == (request.merged_as or request.sha)


class Poller:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._readings: dict[int, Reading] = {}
        self._tips: dict[str, str] = {}
        self._turns = count(1)
        self._reread_at: dict[int, int] = {}

    def last(self, number: int) -> Snapshot | None:
        return self._readings[number].snapshot if number in self._readings else None

    def remember(self, reading: Reading) -> None:
        if before := self._readings.get(reading.request.iid):
            reading.runs |= before.runs
        self._readings[reading.request.iid] = reading

    def doubt(self, number: int) -> None:
        """Every poll will name it, until a snapshot of it succeeds."""
        if number in self._readings:
            self._readings[number].stale = True

    def forget(self, number: int) -> None:
        self._readings.pop(number, None)
        self._reread_at.pop(number, None)

    async def poll(self, watched: Mapping[int, Snapshot]) -> set[int]:
        held = {number: self._readings[number] for number in watched if number in self._readings}
        if current := [reading for reading in held.values() if not reading.stale]:
            turn = next(self._turns)
            await self._list_changes(current)
            await self._check_target(_open(current), turn)
            await self._reread_one(_open(current), turn)
        return {number for number in watched if number not in held or held[number].stale}

    async def _rows(self, **query: object) -> list[wire.MergeRequest]:
        # Only this option gets past a cache, whose rows lack any comment that left `updated_at` unmoved.
        return await self._api.every(wire.MergeRequest, "merge_requests", with_labels_details="true", **query)

    async def _list_changes(self, readings: list[Reading]) -> None:
        api = self._api
        since = (min(reading.as_of for reading in readings) - _OVERLAP).isoformat()
        rows = {row.iid: row for row in await self._rows(updated_after=since)}
        now = api.clock
        runs = await list_pipelines(api, "pipelines", updated_after=since)
        for reading in readings:
            row = rows.get(reading.request.iid)
            news = marks(run for run in runs if _concerns(run, reading.request)) - reading.runs
            if (
                news
                or (row and _differs(row, reading.request))
                or (reading.expires and reading.expires <= now)
            ):
                reading.stale = True
            reading.runs |= news
            reading.as_of = now

    async def _check_target(self, readings: list[Reading], turn: int) -> None:
        """A push to the target changes nothing in a merge request until someone asks GitLab about it."""
        if not readings:
            return
        targets = sorted({reading.request.target_branch for reading in readings})
        target = targets[turn % len(targets)]
        branch = await self._api.find(wire.Branch, f"repository/branches/{segment(target)}")
        tip = branch.commit.id if branch else ""
        moved = self._tips.get(target) != tip
        asked = {
            r.request.iid: r for r in readings if r.unsure or (moved and r.request.target_branch == target)
        }
        if asked:
            query = {"iids[]": list(asked), "with_merge_status_recheck": "true"}
            for row in await self._rows(**query):
                if reading := asked.get(row.iid):
                    # GitLab may ignore a list's request to check again, but never a snapshot's.
                    reading.stale |= _differs(row, reading.request) or (row.checking and reading.unsure)
                    reading.unsure = row.checking
        self._tips[target] = tip

    async def _reread_one(self, readings: list[Reading], turn: int) -> None:
        """Approving, and resolving a thread, may leave no trace in any list."""
        if not readings:
            return
        green = [reading for reading in readings if reading.snapshot.pipeline.checks.green]
        others = [reading for reading in readings if not reading.snapshot.pipeline.checks.green]
        pool = (green if turn % _TURNS else others) or readings
        reading = min(pool, key=lambda one: self._reread_at.get(one.request.iid, 0))
        seen = reading.snapshot
        self._reread_at[seen.number] = turn
        reading.rereads += 1
        # One or the other, so that open threads make a poll no dearer.
        if seen.unresolved_discussions and reading.rereads % 2:
            threads = await self._api.every(wire.Discussion, f"merge_requests/{seen.number}/discussions")
            reading.stale |= notes.unresolved(threads) != seen.unresolved_discussions
        elif await approvers(self._api, seen.number) != seen.approvers:
            reading.stale = True


def _open(readings: list[Reading]) -> list[Reading]:
    return [reading for reading in readings if reading.snapshot.state == "open" and not reading.stale]
