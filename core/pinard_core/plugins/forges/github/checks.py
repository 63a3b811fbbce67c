"""Reading a pull request's checks, before the merge and after it."""

from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from pinard_core.model.forge import Checks, Pipeline
from pinard_core.plugins.forges.common.failures import unless_rejected
from pinard_core.plugins.forges.common.verdict import GRACE, outcome, verdict
from pinard_core.plugins.forges.github import wire
from pinard_core.plugins.forges.github.api import Api
from pinard_core.plugins.forges.github.rules import Rules
from pinard_core.plugins.forges.github.signals import Reports


class Results(NamedTuple):
    head: Pipeline
    target: Pipeline | None = None
    tags: tuple[Pipeline, ...] = ()


class _Wait(NamedTuple):
    commit: str
    until: datetime
    has_ci: bool


async def reports(api: Api, commit: str) -> Reports:
    """A fine-grained token cannot read check runs, and may not have been given the other kinds."""
    check_runs = await api.if_allowed("check runs", wire.CheckRun, f"commits/{commit}/check-runs")
    statuses = await api.if_allowed("statuses", wire.Status, f"commits/{commit}/status")
    runs: list[wire.WorkflowRun] | None = []
    # Last, so that no job is seen without its workflow. An Enterprise server may have no Actions.
    with unless_rejected(404):
        query = {"head_sha": commit, "exclude_pull_requests": "true"}
        runs = await api.if_allowed("workflow runs", wire.WorkflowRun, "actions/runs", **query)
    kinds = {"check runs": check_runs, "statuses": statuses, "workflow runs": runs}
    unread = [kind for kind, found in kinds.items() if found is None]
    return Reports(runs or (), check_runs or (), statuses or (), unread)


async def of_branch(api: Api, name: str) -> Pipeline:
    if not (commit := await api.tip(name)):
        return Pipeline(checks=Checks.NONE)
    found = await reports(api, commit)
    return outcome(verdict(commit, found.checks(name), unread=found.unread), name)


async def jobs_of(api: Api, run: wire.WorkflowRun) -> list[wire.Job]:
    return await api.every(wire.Job, f"actions/runs/{run.id}/jobs")


class Checker:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._waits: dict[int, _Wait] = {}

    def forget(self, number: int) -> None:
        self._waits.pop(number, None)

    async def results(self, pull: wire.Pull, rules: Rules) -> Results:
        commit, found = pull.sha, await reports(self._api, pull.sha)
        checks = found.checks(required={one.context for one in rules.checks})
        awaited = await self._awaited(pull, found, rules)
        if checks or awaited or pull.state != "open":
            head = verdict(commit, checks, awaited=awaited, unread=found.unread)
        else:
            head = await self._without_reports(pull, commit, pull.updated_at, found)
        return (
            Results(head, *await self._after_merge(pull, pull.merged_at)) if pull.merged_at else Results(head)
        )

    async def _awaited(self, pull: wire.Pull, found: Reports, rules: Rules) -> list[str]:
        """The required checks and workflows that have not appeared."""
        names = [one.context for one in rules.checks if not found.has(one)]
        if names and "check runs" in found.unread:
            # Actions shows its own jobs. For another App's check, there is only GitHub's word.
            jobs = {job.name for run in found.runs for job in await jobs_of(self._api, run)}
            names = [name for name in names if name not in jobs]
        names += [file for file in rules.workflows if not any(f"/{file}" in run.path for run in found.runs)]
        return [] if found.unread and (pull.clean or pull.behind) else list(dict.fromkeys(names))

    async def _after_merge(self, pull: wire.Pull, at: datetime) -> tuple[Pipeline, tuple[Pipeline, ...]]:
        commit, target = pull.merged_as, pull.target
        found = await reports(self._api, commit)
        tags = [
            outcome(verdict(commit, found.workflows(ref)), ref)
            for ref in sorted({run.ref for run in found.runs} - {target, ""})
            if found.workflows(ref) and await self._is_tag(ref)
        ]
        if checks := found.checks(target):
            result = verdict(commit, checks, unread=found.unread)
        else:
            result = await self._without_reports(pull, commit, at, found)
        return outcome(result, target), tuple(tags)

    async def _is_tag(self, name: str) -> bool:
        """A run names a tag as it would a branch. This list is free to ask again, where a 404 is not."""
        refs = await self._api.page(wire.Ref, f"git/matching-refs/tags/{quote(name)}")
        return any(one.ref == f"refs/tags/{name}" for one in refs)

    async def _without_reports(
        self, pull: wire.Pull, commit: str, since: datetime, found: Reports
    ) -> Pipeline:
        """What it means that nothing has reported. The date is kept, since every comment moves it."""
        wait = self._waits.get(pull.number)
        if not wait or wait.commit != commit:
            wait = self._waits[pull.number] = _Wait(commit, since + GRACE, await self._has_ci(pull, commit))
        has_ci, patient = wait.has_ci or bool(found.unread), self._api.clock < wait.until
        return verdict(commit, (), unread=found.unread, has_ci=has_ci, patient=patient)

    async def _has_ci(self, pull: wire.Pull, commit: str) -> bool:
        # The target counts too, or deleting the workflows would turn a pull request green at once.
        for ref in (commit, pull.base_sha):
            if await self._api.attempt("GET", "contents/.github/workflows", {"ref": ref}):
                return True
        # Outside CI systems leave no file that Pinard knows.
        earlier = [pull.base_sha]
        if not pull.merged_at:
            commits = await self._api.every(wire.Object, f"pulls/{pull.number}/commits")
            earlier += [one.sha for one in commits[-4:-1]]
        for one in earlier:
            if (await reports(self._api, one)).checks():
                return True
        return False
