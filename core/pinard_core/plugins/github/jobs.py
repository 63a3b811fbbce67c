"""What failed on a commit, and the ends of its logs."""

import re
from functools import partial

from pinard_core.model.errors import Unavailable
from pinard_core.model.forge import Pipeline
from pinard_core.plugins.forge import logs
from pinard_core.plugins.github import checks, verdict, wire
from pinard_core.plugins.github.api import Api

_NOISE = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z (?:##\[endgroup\]\r?\n|##\[group\])?", re.MULTILINE)
_NO_JOB = "No job of this workflow failed. Its file may be invalid."


def clean(log: bytes) -> str:
    text = logs.clean(_NOISE.sub("", log.decode(errors="replace")))
    # The runner's tidying follows the last error, and would crowd it out.
    before, mark, after = text.rpartition("##[error]")
    return before + mark + after.partition("\nPost job cleanup.")[0] if mark else text


async def failure_log(api: Api, pipeline: Pipeline) -> str:
    found = await checks.reports(api, verdict.commit_of(pipeline))
    failed: list[logs.FailedJob] = []
    for check in found.checks(pipeline.name):
        if check.state == "failed":
            words = f"{check.words or (_NO_JOB if check.run else '')}\n{check.url}"
            jobs = await _failed_jobs(api, check) if check.run else []
            failed += jobs or [logs.FailedJob(check.name, partial(_cleaned, words))]
    return await logs.report(failed) or "GitHub shows no failed check on this commit."


async def _failed_jobs(api: Api, check: verdict.Check) -> list[logs.FailedJob]:
    return [
        logs.FailedJob(
            f"{check.name} / {job.name}",
            partial(_log, api, job.id),
            "timed out" if job.conclusion == "timed_out" else "",
        )
        async for page in api.pages(f"actions/runs/{check.run}/jobs")
        for job in api.parse(wire.Jobs, page).jobs
        if job.conclusion in verdict.FAILURES
    ]


async def _cleaned(words: str) -> str:
    return logs.clean(words)


async def _log(api: Api, job: int) -> str:
    try:
        return clean(await api.last_bytes(f"actions/jobs/{job}/logs"))
    except Unavailable:
        # Logs are on another host, which a firewall may bar for good. If GitHub answers, go on without.
        await api.request("GET", "")
        return ""
