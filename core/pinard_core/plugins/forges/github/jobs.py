"""What failed on a commit, and the ends of its logs, and running it again."""

import re
from functools import partial

from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.forge import Pipeline
from pinard_core.plugins.forges.common import logs
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.common.verdict import commit_of
from pinard_core.plugins.forges.github import checks, wire
from pinard_core.plugins.forges.github.access import Denied
from pinard_core.plugins.forges.github.api import Api
from pinard_core.plugins.forges.github.checks import FAILURES

_NOISE = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z (?:##\[endgroup\]\r?\n|##\[group\])?", re.MULTILINE)
_NO_JOB = "No job of this workflow failed. Its file may be invalid."


def clean(log: bytes) -> str:
    text = logs.clean(_NOISE.sub("", log.decode(errors="replace")))
    # The runner's tidying follows the last error, and would crowd it out.
    before, mark, after = text.rpartition("##[error]")
    return before + mark + after.partition("\nPost job cleanup.")[0] if mark else text


async def failure_log(api: Api, pipeline: Pipeline) -> str:
    found = await checks.reports(api, commit_of(pipeline))
    failed: list[logs.FailedJob] = []
    # Any job counts as required here, since the rules are not at hand and one more log does no harm.
    for check in found.checks(pipeline.name, {one.name for one in found.check_runs}):
        if check.state == "failed":
            words = f"{check.words or (_NO_JOB if check.run else '')}\n{check.url}"
            jobs = await _failed_jobs(api, check.run) if check.run else []
            failed += jobs or [logs.FailedJob(check.name, logs.clean(words))]
    return await logs.report(failed) or "GitHub shows no failed check on this commit."


async def rerun(api: Api, pipeline: Pipeline) -> None:
    """Run each failed or cancelled workflow again. Approving a run, or a deployment, is left to people."""
    found = (await checks.reports(api, commit_of(pipeline))).checks(pipeline.name) if pipeline.id else []
    unfinished = [check for check in found if check.state in ("failed", "stopped")]
    runs = [one.run for one in unfinished if one.run and one.run.conclusion not in ("", "action_required")]
    for run in runs:
        how = "rerun-failed-jobs" if run.conclusion in ("failure", "timed_out") else "rerun"
        try:
            await api.request("POST", f"actions/runs/{run.id}/{how}")
        except (Rejected, Denied) as error:
            raise Refused(f"{error} Run {run.name} again at {run.html_url}.") from None
    if runs or any(check.state == "running" for check in found) or (found and not unfinished):
        return
    if not unfinished:
        raise Refused("GitHub has no run of this commit to repeat. Start one there, or push a new commit.")
    names = ", ".join(check.name for check in unfinished)
    raise Refused(f"Only a person can approve or repeat {names}. {unfinished[0].url}".strip())


async def _failed_jobs(api: Api, run: wire.WorkflowRun) -> list[logs.FailedJob]:
    return [
        logs.FailedJob(
            f"{run.name} / {job.name}",
            partial(_log, api, job.id),
            "timed out" if job.conclusion == "timed_out" else "",
        )
        for job in await checks.jobs_of(api, run)
        if job.conclusion in FAILURES
    ]


async def _log(api: Api, job: int) -> str:
    try:
        return clean(await api.last_bytes(f"actions/jobs/{job}/logs"))
    except Unavailable:
        # Logs are on another host, which a firewall may bar for good. If GitHub answers, go on without.
        await api.request("GET", "")
        return ""
