"""The jobs that made a pipeline fail, the ends of their logs, and running them again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pinard_core.model.errors import ConfigError, Refused
from pinard_core.plugins.forges.common import logs
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.gitlab import wire
from pinard_core.plugins.forges.gitlab.api import Api

_DEEPEST = 4
_STAMP = r"\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{2}[OE]"
_CONTINUATION = re.compile(rf"\n{_STAMP}\+")
_NOISE = re.compile(rf"^{_STAMP}[ +]|section_(?:start|end):\d+:[\w.-]+(?:\[[^\]\n]*\])?\r?", re.MULTILINE)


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
