"""Which of GitLab's pipelines speaks for a commit, and what it says."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from pinard_core.model.forge import Checks, Pipeline
from pinard_core.plugins.forge.access import segment
from pinard_core.plugins.forge.answer import Answer
from pinard_core.plugins.forge.failures import Rejected
from pinard_core.plugins.gitlab import jobs, wire
from pinard_core.plugins.gitlab.api import Api

# How long a pipeline that may never come is waited for.
_GRACE = timedelta(minutes=10)
_RECENT = timedelta(days=30)
_RESULTS = {"success": Checks.PASSED, "failed": Checks.FAILED}
_HALTED = ("canceled", "skipped", "manual")


def grace_ends(request: wire.MergeRequest) -> datetime | None:
    start = (request.merged_at or request.updated_at) if request.merged_as else request.created_at
    return start + _GRACE if start else None


def address(pipeline: Pipeline) -> tuple[int, int]:
    """The project and the number of the GitLab pipeline that it was made from."""
    project, number, *_ = pipeline.id.split("-")
    return int(project), int(number)


class Pipelines:
    """One look at a merge request's pipelines."""

    def __init__(self, api: Api, request: wire.MergeRequest) -> None:
        self._api = api
        self._request = request
        ends = grace_ends(request)
        self.in_grace = ends is not None and api.clock < ends
        self.read: list[wire.Pipeline] = []

    async def of_head(self) -> Pipeline:
        head = self._request.sha
        runs = await self._list(f"merge_requests/{self._request.iid}/pipelines")
        newest = _newest(run for run in runs if run.sha == head)
        # A merged-results pipeline runs on a commit of GitLab's making, with the head as a parent.
        merged = _newest(run for run in runs if run.ref == f"refs/merge-requests/{self._request.iid}/merge")
        if merged and (not newest or merged.id > newest.id):
            commit = await self._api.find(wire.Commit, f"repository/commits/{merged.sha}")
            if commit and head in commit.parent_ids:
                newest = merged
        if newest:
            return await _result(self._api, newest)
        expected = not head or bool(runs) or await self._has_ci(head)
        return Pipeline(checks=Checks.RUNNING if expected else Checks.NONE)

    async def after_merge(self) -> tuple[Pipeline, tuple[Pipeline, ...]]:
        """The target branch's pipeline, and the tags'."""
        commit, target = self._request.merged_as, self._request.target_branch
        runs = await self._list("pipelines", sha=commit)
        others = any(run.ref != target for run in runs)
        tagged = await self._list("pipelines", sha=commit, scope="tags") if others else []
        by_tag = {run.ref: run for run in sorted(tagged, key=lambda run: run.id)}
        tags = tuple([await self._outcome(run) for run in by_tag.values()])
        if newest := _newest(run for run in runs if run.ref == target):
            return await self._outcome(newest), tags
        expected = self.in_grace and await self._has_ci(commit)
        return Pipeline(checks=Checks.RUNNING if expected else Checks.NONE, name=target), tags

    async def _list(self, path: str, **query: object) -> list[wire.Pipeline]:
        runs = await list_pipelines(self._api, path, **query)
        self.read += runs
        return runs

    async def _outcome(self, run: wire.Pipeline) -> Pipeline:
        """After a merge there is nothing left to hold back, so a halted pipeline is not awaited for ever."""
        result = (await _result(self._api, run)).but(name=run.ref)
        return result.but(checks=Checks.NONE) if run.status in _HALTED and not self.in_grace else result

    async def _has_ci(self, commit: str) -> bool:
        api = self._api
        project = await api.get(wire.Project, api.project)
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
        for ref in (commit, self._request.target_branch):
            if await api.find(Answer, f"repository/files/{segment('.gitlab-ci.yml')}", ref=ref):
                return True
        # Outside CI systems and group policies leave no file.
        since = (api.clock - _RECENT).isoformat()
        recent, _ = await api.page(wire.Pipeline, "pipelines", updated_after=since, per_page=1)
        return bool(recent)


async def of_branch(api: Api, name: str) -> Pipeline:
    branch = await api.find(wire.Branch, f"repository/branches/{segment(name)}")
    runs = await list_pipelines(api, "pipelines", sha=branch.commit.id) if branch else []
    newest = _newest(run for run in runs if run.ref == name)
    return await _result(api, newest) if newest else Pipeline(checks=Checks.NONE)


async def _result(api: Api, run: wire.Pipeline) -> Pipeline:
    checks, id = _RESULTS.get(run.status, Checks.RUNNING), f"{run.project_id}-{run.id}"
    if checks is Checks.FAILED and (failed := await jobs.failed_jobs(api, run.project_id, run.id)):
        # A retry keeps the pipeline's number, and makes a new job.
        id += f"-{failed[-1].job.id}"
    return Pipeline(id=id, checks=checks, url=run.web_url)


async def list_pipelines(api: Api, path: str, **query: object) -> list[wire.Pipeline]:
    try:
        return await api.every(wire.Pipeline, path, **query)
    except Rejected as error:
        # A project with CI turned off forbids the list, where one would expect it empty.
        if (
            error.status == 403
            and (await api.get(wire.Project, api.project)).builds_access_level == "disabled"
        ):
            return []
        raise


def _newest(runs: Iterable[wire.Pipeline]) -> wire.Pipeline | None:
    return max(runs, key=lambda run: run.id, default=None)
