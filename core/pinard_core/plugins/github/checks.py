"""Reading a pull request's checks, before the merge and after it."""

from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import quote

from pinard_core.model.forge import Checks, Pipeline
from pinard_core.plugins.forge.failures import Rejected
from pinard_core.plugins.github import verdict, wire
from pinard_core.plugins.github.api import Api

# How long a check that may never come is waited for: a workflow's filters can leave a commit out.
_GRACE = timedelta(minutes=10)


class Results(NamedTuple):
    head: Pipeline
    target: Pipeline | None = None
    tags: tuple[Pipeline, ...] = ()


class _Wait(NamedTuple):
    commit: str
    until: datetime
    has_ci: bool


async def reports(api: Api, commit: str) -> verdict.Reports:
    check_runs = [
        one
        async for page in api.pages(f"commits/{commit}/check-runs")
        for one in api.parse(wire.CheckRuns, page).check_runs
    ]
    statuses = [
        one
        async for page in api.pages(f"commits/{commit}/status")
        for one in api.parse(wire.Statuses, page).statuses
    ]
    # Last, so that no job is seen without its workflow.
    return verdict.Reports(await _workflow_runs(api, commit), check_runs, statuses)


async def of_branch(api: Api, name: str) -> Pipeline:
    if (commit := await api.tip(name)) and (checks := (await reports(api, commit)).checks(name)):
        return verdict.pipeline(commit, checks, name)
    return Pipeline(checks=Checks.NONE)


async def _workflow_runs(api: Api, commit: str) -> list[wire.WorkflowRun]:
    try:
        return [
            run
            async for page in api.pages("actions/runs", head_sha=commit, exclude_pull_requests="true")
            for run in api.parse(wire.WorkflowRuns, page).workflow_runs
        ]
    except Rejected as error:
        # An Enterprise server may have no Actions.
        if error.status != 404:
            raise
        return []


class Checker:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._waits: dict[int, _Wait] = {}

    def forget(self, number: int) -> None:
        self._waits.pop(number, None)

    async def results(self, pull: wire.Pull) -> Results:
        if checks := (await reports(self._api, pull.head.sha)).checks():
            head = verdict.pipeline(pull.head.sha, checks)
        elif pull.state == "open":
            head = await self._silence(pull, pull.head.sha, pull.updated_at)
        else:
            head = Pipeline(checks=Checks.NONE)
        return (
            Results(head, *await self._after_merge(pull, pull.merged_at)) if pull.merged_at else Results(head)
        )

    async def _after_merge(self, pull: wire.Pull, at: datetime) -> tuple[Pipeline, tuple[Pipeline, ...]]:
        commit, target = pull.merged_as, pull.base.ref
        found, patient = await reports(self._api, commit), self._api.clock < at + _GRACE
        tags = [
            verdict.pipeline(commit, found.workflows(ref), ref, patient=patient)
            for ref in sorted({run.head_branch for run in found.runs} - {target, ""})
            if found.workflows(ref) and await self._is_tag(ref)
        ]
        if checks := found.checks(target):
            return verdict.pipeline(commit, checks, target, patient=patient), tuple(tags)
        return (await self._silence(pull, commit, at)).but(name=target), tuple(tags)

    async def _is_tag(self, name: str) -> bool:
        """A run names a tag as it would a branch. This list is free to ask again, where a 404 is not."""
        reply = await self._api.request("GET", f"git/matching-refs/tags/{quote(name)}")
        return any(one.ref == f"refs/tags/{name}" for one in self._api.rows(wire.Ref, reply))

    async def _silence(self, pull: wire.Pull, commit: str, since: datetime) -> Pipeline:
        """What it means that nothing has reported. The date is kept, since every comment moves it."""
        wait = self._waits.get(pull.number)
        if not wait or wait.commit != commit:
            wait = self._waits[pull.number] = _Wait(commit, since + _GRACE, await self._has_ci(pull, commit))
        if wait.has_ci and self._api.clock < wait.until:
            return Pipeline(checks=Checks.RUNNING)
        return Pipeline(checks=Checks.NONE, missing=wait.has_ci)

    async def _has_ci(self, pull: wire.Pull, commit: str) -> bool:
        # The target counts too, or deleting the workflows would turn a pull request green at once.
        for ref in (commit, pull.base.sha):
            if await self._api.attempt("GET", "contents/.github/workflows", {"ref": ref}):
                return True
        # Outside CI systems leave no file that Pinard knows.
        earlier = [pull.base.sha]
        if not pull.merged_at:
            commits = await self._api.every(wire.Object, f"pulls/{pull.number}/commits")
            earlier += [one.sha for one in commits[-4:-1]]
        for one in earlier:
            if (await reports(self._api, one)).checks():
                return True
        return False
