"""The jobs that made a pipeline fail, and the ends of their logs."""

import re
from dataclasses import dataclass
from functools import partial

from pinard_core.model.errors import ConfigError
from pinard_core.model.text import tail
from pinard_core.plugins.forge import logs
from pinard_core.plugins.forge.failures import Rejected
from pinard_core.plugins.gitlab import wire
from pinard_core.plugins.gitlab.api import Api

_DEEPEST = 4
_STAMP = r"\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{2}[OE]"
_CONTINUATION = re.compile(rf"\n{_STAMP}\+")
_NOISE = re.compile(rf"^{_STAMP}[ +]|section_(?:start|end):\d+:[\w.-]+(?:\[[^\]\n]*\])?\r?", re.MULTILINE)


@dataclass(frozen=True)
class Failed:
    job: wire.Job
    # The path of its log. A bridge has none.
    trace: str = ""


def clean(log: bytes) -> str:
    return logs.clean(_NOISE.sub("", _CONTINUATION.sub("", log.decode(errors="replace"))))


async def failed_jobs(api: Api, project: int, pipeline: int, depth: int = 0) -> list[Failed]:
    root = _root(api, project)
    jobs = await api.every(wire.Job, f"{root}/pipelines/{pipeline}/jobs")
    found = [Failed(job, f"{root}/jobs/{job.id}/trace") for job in jobs if _to_blame(job)]
    for bridge in filter(_to_blame, await api.every(wire.Job, f"{root}/pipelines/{pipeline}/bridges")):
        found += await _behind(api, bridge, project, depth) or [Failed(bridge)]
    return sorted(found, key=lambda failed: failed.job.id)


async def failure_log(api: Api, project: int, pipeline: int) -> str:
    failed = await failed_jobs(api, project, pipeline)
    if not failed:
        run = await api.get(wire.Pipeline, f"{_root(api, project)}/pipelines/{pipeline}")
        return tail(run.yaml_errors, logs.LOG_CHARACTERS) or "GitLab shows no failed job in this pipeline."
    return await logs.report(
        [logs.FailedJob(one.job.name, partial(_log, api, one), one.job.failure_reason) for one in failed]
    )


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
    return clean(await api.last_bytes(failed.trace, logs.KEPT_BYTES)) if failed.trace else ""
