"""Reading a pull request's workflow runs, check runs and statuses, before the merge and after it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from pinard_core.model.forge import Checks, Pipeline
from pinard_core.plugins.forges.common.failures import unless_rejected
from pinard_core.plugins.forges.common.verdict import GRACE, Signal, State, outcome, verdict
from pinard_core.plugins.forges.github import wire
from pinard_core.plugins.forges.github.api import Api
from pinard_core.plugins.forges.github.rules import Rules

FAILURES = ("failure", "timed_out", "startup_failure", "error")
# These start a run on whichever commit is the default branch's newest, so it says nothing about that commit.
_IRRELEVANT = frozenset(
    (
        *("schedule", "repository_dispatch", "check_run", "check_suite", "status"),
        *("issues", "issue_comment", "discussion", "discussion_comment", "label", "milestone"),
        *("project", "project_card", "project_column", "branch_protection_rule", "delete"),
        *("fork", "gollum", "page_build", "public", "watch"),
    )
)
# So does Dependabot's search for updates, whose event, `dynamic`, is also CodeQL's.
_DEPENDABOT = "dynamic/dependabot/"


@dataclass(frozen=True)
class Check(Signal):
    # What it says of itself, or the workflow run whose jobs have logs.
    words: str = ""
    run: wire.WorkflowRun | None = None


@dataclass(frozen=True)
class Reports:
    """All that has reported on one commit, and the kinds of report that Pinard may not read."""

    runs: Sequence[wire.WorkflowRun]
    check_runs: Sequence[wire.CheckRun]
    statuses: Sequence[wire.Status]
    unread: Sequence[str] = ()

    def workflows(self, *refs: str) -> list[Check]:
        """The newest run of each, for those branches or tags, or for any."""
        newest = {
            (run.workflow_id, run.event, run.head_branch): run
            # A new label can start a run that is skipped, which must hide no failure.
            for run in sorted(self.runs, key=lambda run: (run.conclusion != "skipped", run.id))
            if run.event not in _IRRELEVANT and not run.path.startswith(_DEPENDABOT)
            if not refs or run.ref in refs
        }
        return [_of_workflow(run) for run in newest.values()]

    def checks(self, ref: str = "", required: Collection[str] = ()) -> list[Check]:
        # A deployment of a bare commit has no branch, and counts for each.
        workflows = self.workflows(ref, "") if ref else self.workflows()
        # A workflow speaks for its jobs: it knows those that are yet to start, and those that may fail.
        suites = {run.check_suite_id for run in self.runs}
        # GitHub lets no required job fail, whatever its workflow says.
        passed = {check.run.check_suite_id for check in workflows if check.run and check.state == "passed"}
        others = [
            _of_check_run(one)
            for one in self.check_runs
            if one.suite not in suites or (one.name in required and one.suite in passed)
        ]
        return [*workflows, *others, *map(_of_status, self.statuses)]

    def has(self, required: wire.RequiredCheck) -> bool:
        """Whether it has appeared. A status does not say which App set it."""
        return any(one.context == required.context for one in self.statuses) or any(
            one.name == required.context and required.app in (-1, one.app) for one in self.check_runs
        )


def _state(status: str, conclusion: str) -> State:
    if status in ("requested", "queued", "pending", "in_progress"):
        return "running"
    if conclusion in FAILURES:
        return "failed"
    if conclusion == "skipped":
        return "skipped"
    return "passed" if conclusion in ("success", "neutral") else "stopped"


def _of_workflow(run: wire.WorkflowRun) -> Check:
    state = _state(run.status, run.conclusion)
    return Check(f"run{run.id}.{run.run_attempt}", run.name, state, run.html_url, run.updated_at, run=run)


def _of_check_run(one: wire.CheckRun) -> Check:
    words = "\n".join(filter(None, (one.output.text, one.output.title, one.output.summary)))
    state = _state(one.status, one.conclusion)
    return Check(f"check{one.id}", one.name, state, one.html_url, one.completed_at, words)


def _of_status(one: wire.Status) -> Check:
    state = "pending" if one.state == "pending" else _state("completed", one.state)
    return Check(f"status{one.id}", one.context, state, one.target_url, one.updated_at, one.description)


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
