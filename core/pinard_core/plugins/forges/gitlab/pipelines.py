"""Which of GitLab's pipelines and status checks speak for a commit, what they say, and their failed jobs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from pinard_core.model.errors import ConfigError, Refused
from pinard_core.model.forge import Checks, Pipeline
from pinard_core.plugins.forges.common import logs
from pinard_core.plugins.forges.common.access import segment
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.common.verdict import GRACE, Signal, State, outcome, verdict
from pinard_core.plugins.forges.gitlab import merging, wire
from pinard_core.plugins.forges.gitlab.api import Api

_RECENT = timedelta(days=30)
_UNDER_WAY = "created waiting_for_resource waiting_for_callback preparing pending running scheduled canceling"
_STATES: dict[str, State] = {"success": "passed", "failed": "failed", "skipped": "skipped"}
_STATES.update(dict.fromkeys(_UNDER_WAY.split(), "running"))
_CHECK_STATES: dict[str, State] = {"passed": "passed", "failed": "failed", "pending": "pending"}
# They run on whatever commit a branch has, and do not judge it.
_IRRELEVANT = ("schedule", "chat", "webide", "duo_workflow")

_DEEPEST = 4
_STAMP = r"\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{2}[OE]"
_CONTINUATION = re.compile(rf"\n{_STAMP}\+")
_NOISE = re.compile(rf"^{_STAMP}[ +]|section_(?:start|end):\d+:[\w.-]+(?:\[[^\]\n]*\])?\r?", re.MULTILINE)


def named_by(pipeline: Pipeline) -> list[wire.Pipeline]:
    """The GitLab pipeline that a failed verdict is named after, unless that is a status check."""
    _, project, number, *_ = pipeline.id.split("-")
    return [wire.Pipeline(id=int(number), project_id=int(project))] if project.isdigit() else []


class Pipelines:
    """One look at a merge request's pipelines. `head_since` is when its head came, by the server's clock."""

    def __init__(
        self, api: Api, project: wire.Project, request: wire.MergeRequest, head_since: datetime
    ) -> None:
        self._api = api
        self._project = project
        self._request = request
        merged_at = (request.merged_at or request.updated_at) if request.merged_as else None
        self.grace_ends = (merged_at or head_since) + GRACE
        self.in_grace = api.clock < self.grace_ends
        self.read: list[wire.Pipeline] = []
        # What `of_head` judged.
        self.runs: list[wire.Pipeline] = []
        self.checks: list[wire.StatusCheck] = []

    async def of_head(self) -> Pipeline:
        request, required = self._request, self._project.only_allow_merge_if_all_status_checks_passed
        if not request.sha:
            return Pipeline(checks=Checks.RUNNING)
        listed = await self._list(f"merge_requests/{request.number}/pipelines")
        self.runs = await self._counted(listed)
        self.checks = [] if required is None else await status_checks(self._api, request.number)
        has_ci = bool(listed) or await self._has_ci(request.sha)
        awaited = [one for one in self.checks if required and one.status == "pending"]
        signals = [await _signal(self._api, run) for run in self.runs] + [
            Signal(f"check-{one.id}", one.name, _CHECK_STATES.get(one.status, "stopped"))
            for one in self.checks
            # A check that passes does not stand in for a pipeline that has yet to come.
            if one not in awaited and (self.runs or not has_ci or one.status != "passed")
        ]
        if has_ci and self.in_grace and request.detailed_merge_status == "preparing":
            # The branch's pipeline may have passed before GitLab has made the merge request's.
            signals.append(Signal("preparing", "merge request pipeline", "pending"))
        names = [one.name for one in awaited]
        return verdict(request.sha, signals, awaited=names, has_ci=has_ci, patient=self.in_grace)

    async def after_merge(self) -> tuple[Pipeline, tuple[Pipeline, ...]]:
        """The target branch's pipeline, and the tags'."""
        commit, target = self._request.merged_as, self._request.target
        runs = await self._list("pipelines", sha=commit)
        others = any(run.ref != target for run in runs)
        tagged = await self._list("pipelines", sha=commit, scope="tags") if others else []
        names = dict.fromkeys(run.ref for run in sorted(tagged, key=lambda run: run.id))
        tags = tuple([await self._outcome(runs, name) for name in names])
        return await self._outcome(runs, target), tags

    async def _counted(self, listed: Sequence[wire.Pipeline]) -> list[wire.Pipeline]:
        head = self._request.sha
        own = [run for run in listed if run.sha == head and not run.is_train]
        # A merged-results pipeline runs on a commit of GitLab's making, with the head as a parent.
        merged = _newest(
            run for run in listed if run.ref == f"refs/merge-requests/{self._request.number}/merge"
        )
        if merged and not any(run.id > merged.id for run in own if run.source == "merge_request_event"):
            commit = await self._api.find(wire.Commit, f"repository/commits/{merged.sha}")
            if commit and head in commit.parent_ids:
                own.append(merged)
        # A train starts and cancels pipelines as others join and leave, so only the failure that drops
        # this one counts. A push leaves the train, so one that follows a pipeline of the head is the head's.
        train = _newest(run for run in listed if run.is_train)
        dropped = train and train.status == "failed" and not merging.queued(self._project, self._request)
        if train and dropped and any(run.id < train.id for run in own):
            own.append(train)
        return _newest_of_each_kind(own)

    async def _list(self, path: str, **query: object) -> list[wire.Pipeline]:
        runs = await list_pipelines(self._api, path, **query)
        self.read += runs
        return runs

    async def _outcome(self, runs: Sequence[wire.Pipeline], ref: str) -> Pipeline:
        commit = self._request.merged_as
        signals = await _signals_of(self._api, runs, ref)
        expected = not signals and self.in_grace and await self._has_ci(commit)
        return outcome(verdict(commit, signals, has_ci=expected, patient=True), ref, patient=self.in_grace)

    async def _has_ci(self, commit: str) -> bool:
        api, project = self._api, self._project
        if project.only_allow_merge_if_pipeline_succeeds:
            return True
        if project.builds_access_level == "disabled":
            return False
        if project.ci_config_path not in ("", ".gitlab-ci.yml"):
            return True
        # Auto DevOps is on by default, also where it finds nothing to build.
        if project.auto_devops_enabled and self.in_grace:
            return True
        # The target counts too, or deleting the file would turn a merge request green.
        for ref in (commit, self._request.target):
            if await api.find(Answer, f"repository/files/{segment('.gitlab-ci.yml')}", ref=ref):
                return True
        # Outside CI systems and group policies leave no file.
        since = (api.clock - _RECENT).isoformat()
        return bool(await api.page(wire.Pipeline, "pipelines", updated_after=since, per_page=1))


async def of_branch(api: Api, name: str) -> Pipeline:
    tip = await api.tip(name)
    runs = await list_pipelines(api, "pipelines", sha=tip) if tip else []
    return verdict(tip, await _signals_of(api, runs, name))


async def status_checks(api: Api, number: int) -> list[wire.StatusCheck]:
    return await api.every(wire.StatusCheck, f"merge_requests/{number}/status_checks")


async def list_pipelines(api: Api, path: str, **query: object) -> list[wire.Pipeline]:
    try:
        return await api.every(wire.Pipeline, path, **query)
    except Rejected as error:
        # A project with CI turned off forbids the list, where one would expect it empty.
        if error.status == 403 and (await api.settings()).builds_access_level == "disabled":
            return []
        raise


async def _signals_of(api: Api, runs: Iterable[wire.Pipeline], ref: str) -> list[Signal]:
    return [await _signal(api, run) for run in _newest_of_each_kind(run for run in runs if run.ref == ref)]


async def _signal(api: Api, run: wire.Pipeline) -> Signal:
    state, key = _STATES.get(run.status, "stopped"), f"{run.project_id}-{run.id}"
    if state == "failed":
        if failed := await failed_jobs(api, run.project_id, run.id):
            # A retry keeps the pipeline's number, and makes a new job.
            key += f"-{failed[-1].job.id}"
        elif await any_active(api, run.project_id, run.id):
            # Just after a retry, the pipeline's status has yet to follow its jobs'.
            state = "running"
    return Signal(key, run.title, state, run.web_url, run.updated_at)


def _newest_of_each_kind(runs: Iterable[wire.Pipeline]) -> list[wire.Pipeline]:
    """Rules pick a pipeline's jobs by its source, so only one of the same source repeats it."""
    oldest_first = sorted(runs, key=lambda run: run.id)
    return list({run.source: run for run in oldest_first if run.source not in _IRRELEVANT}.values())


def _newest(runs: Iterable[wire.Pipeline]) -> wire.Pipeline | None:
    return max(runs, key=lambda run: run.id, default=None)


@dataclass(frozen=True)
class Failed:
    job: wire.Job
    # The path of the pipeline that it is in, which may be a child of the one that was asked about.
    pipeline: str
    # The path of its log. A bridge has none.
    trace: str = ""


def clean(log: bytes) -> str:
    return logs.clean(_NOISE.sub("", _CONTINUATION.sub("", log.decode(errors="replace"))))


def path_of(api: Api, project: int, pipeline: int) -> str:
    return f"{_root(api, project)}/pipelines/{pipeline}"


async def failed_jobs(api: Api, project: int, pipeline: int, depth: int = 0) -> list[Failed]:
    root, path = _root(api, project), path_of(api, project, pipeline)
    jobs = await api.every(wire.Job, f"{path}/jobs")
    found = [Failed(job, path, f"{root}/jobs/{job.id}/trace") for job in jobs if _to_blame(job)]
    for bridge in filter(_to_blame, await api.every(wire.Job, f"{path}/bridges")):
        found += await _behind(api, bridge, project, depth) or [Failed(bridge, path)]
    return sorted(found, key=lambda failed: failed.job.id)


async def any_active(api: Api, project: int, pipeline: int) -> bool:
    jobs = await api.every(wire.Job, f"{path_of(api, project, pipeline)}/jobs")
    return any(job.status in ("created", "pending", "running") for job in jobs)


async def failure_log(api: Api, runs: Sequence[wire.Pipeline], checks: Sequence[wire.StatusCheck]) -> str:
    """One report on these failed pipelines and external status checks."""
    failed: list[logs.FailedJob] = []
    for run in runs:
        found = await failed_jobs(api, run.project_id, run.id)
        failed += [
            logs.FailedJob(one.job.name, partial(_log, api, one), one.job.failure_reason) for one in found
        ] or [logs.FailedJob(f"pipeline {run.id}", partial(_without_jobs, api, run))]
    failed += [logs.FailedJob(check.name, "", "external status check") for check in checks]
    return await logs.report(failed) or "GitLab shows no failed job on this commit."


async def rerun(
    api: Api, number: int, runs: Sequence[wire.Pipeline], checks: Sequence[wire.StatusCheck]
) -> None:
    """Run a merge request's failed and stopped checks again."""
    request = f"merge_requests/{number}"
    paths = [f"{request}/status_checks/{one.id}/retry" for one in checks if one.status == "failed"]
    for run in runs:
        if run.is_train:
            # GitLab retries none of a train's pipelines.
            paths.append(f"{request}/pipelines")
        elif run.status == "canceled":
            paths.append(f"{path_of(api, run.project_id, run.id)}/retry")
        elif run.status == "failed":
            paths += [f"{one.pipeline}/retry" for one in await failed_jobs(api, run.project_id, run.id)]
    if all(run.status == "skipped" for run in runs) and not paths:
        paths.append(f"{request}/pipelines")
    if not paths:
        if manual := next((run for run in runs if run.status == "manual"), None):
            raise Refused(f"The {manual.title} waits for a manual job. Start it on GitLab: {manual.web_url}")
        raise Refused("GitLab has no job here to run again. Push a commit, or start the check where it runs.")
    try:
        for path in dict.fromkeys(paths):
            await api.request("POST", path, body={})
    except Rejected as error:
        said = error.said.rstrip(".")
        raise Refused(f"GitLab would not run the checks again: {said}. Start a pipeline there.") from None


async def _without_jobs(api: Api, run: wire.Pipeline) -> str:
    whole = await api.get(wire.Pipeline, path_of(api, run.project_id, run.id))
    return whole.yaml_errors or "GitLab shows no failed job in this pipeline."


def _root(api: Api, project: int) -> str:
    return f"/projects/{project}" if project else api.project


def _to_blame(job: wire.Job) -> bool:
    return job.status == "failed" and not job.allow_failure


async def _behind(api: Api, bridge: wire.Job, project: int, depth: int) -> list[Failed]:
    if not (child := bridge.downstream_pipeline) or depth >= _DEEPEST:
        return []
    try:
        return await failed_jobs(api, child.project_id or project, child.id, depth + 1)
    except (Rejected, ConfigError):
        # It may run in a project that Pinard's account cannot see.
        return []


async def _log(api: Api, failed: Failed) -> str:
    return clean(await api.last_bytes(failed.trace)) if failed.trace else ""
