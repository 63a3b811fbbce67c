"""The jobs that made a pipeline fail, and the ends of their logs."""

import re
from dataclasses import dataclass

from pinard_core.model.errors import ConfigError
from pinard_core.model.text import clip, plural, printable, tail
from pinard_core.plugins.gitlab import wire
from pinard_core.plugins.gitlab.api import Api
from pinard_core.plugins.gitlab.failures import Rejected

_LOG_CHARACTERS = 19_000
_MOST_LOGS = 5
# Far more than is shown, since escape codes and progress bars can be most of a log.
_KEPT_BYTES = 256 * 1024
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
    text = _NOISE.sub("", _CONTINUATION.sub("", log.decode(errors="replace")))
    # A progress bar redraws its line, and only its last state was ever to be seen.
    lines = (next(filter(None, map(printable, reversed(line.split("\r")))), "") for line in text.split("\n"))
    return "\n".join(lines).strip()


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
        return tail(run.yaml_errors, _LOG_CHARACTERS) or "GitLab shows no failed job in this pipeline."
    shown, others = failed[:_MOST_LOGS], failed[_MOST_LOGS:]
    parts = [await _report(api, one, _LOG_CHARACTERS // len(shown)) for one in shown]
    if others:
        names = ", ".join(one.job.name for one in others)
        parts.append(clip(f"{plural(len(others), 'more job')} failed: {names}", 900))
    return "\n\n".join(parts)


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


async def _report(api: Api, failed: Failed, length: int) -> str:
    job = failed.job
    heading = clip(f"Job {job.name} failed" + (f" ({job.failure_reason})" if job.failure_reason else ""), 200)
    try:
        log = clean(await api.last_bytes(failed.trace, _KEPT_BYTES)) if failed.trace else ""
    except Rejected as error:
        if error.status not in (403, 404):
            raise
        log = ""
    return f"{heading}:\n{tail(log, length - len(heading) - 2) or '(It has no log that Pinard can read.)'}"
