"""The ends of the logs behind failed statuses."""

import re
from functools import partial
from urllib.parse import urljoin

from pinard_core.model.errors import Unavailable
from pinard_core.model.forge import Pipeline
from pinard_core.plugins.forges.common import logs
from pinard_core.plugins.forges.common.client import Client
from pinard_core.plugins.forges.common.failures import Rejected, unless_rejected
from pinard_core.plugins.forges.common.verdict import commit_of
from pinard_core.plugins.forges.gitea import pipelines, statuses, wire
from pinard_core.plugins.forges.gitea.api import PAGE, Api

_NOISE = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z (?:::(?:end)?group::)?", re.MULTILINE)
_CLOSED = "(Pinard cannot read this job's log. In a private repository, Gitea lists jobs only to an owner.)"


async def failure_log(api: Api, pipeline: Pipeline) -> str:
    commit = commit_of(pipeline)
    found = await pipelines.reported(api, commit)
    # A tag's run and the branch's may share a name, so the one that was reported is not always the latest.
    named = [one for one in found if pipeline.id == f"{commit}-{one.id}"]
    failed = {one.context: one for one in statuses.failed([*statuses.latest(found), *named])}
    jobs = [logs.FailedJob(name, partial(_log, api, commit, one)) for name, one in failed.items()]
    return await logs.report(jobs) or "Gitea shows no failed status on this commit."


async def _log(api: Api, commit: str, status: wire.Status) -> str:
    page = urljoin(api.access.url, status.target_url) if status.target_url else ""
    summary = logs.clean(f"{status.description}\n{page}")
    # An outside system's log is not Pinard's to fetch.
    own = status.target_url.startswith("/") or page.startswith(f"{api.access.url}/")
    if not own or not (address := statuses.run_and_job(page)):
        return summary
    log = await _through_the_api(api, commit, address) or await _as_a_visitor(api, address)
    return logs.clean(_NOISE.sub("", log.decode(errors="replace"))) if log else f"{summary}\n{_CLOSED}"


async def _through_the_api(api: Api, commit: str, address: tuple[str, str]) -> bytes:
    """A status gives the numbers in a page's address, and the API wants ids."""
    with unless_rejected(403, 404):
        runs = await api.page(wire.Run, "actions/runs", head_sha=commit, limit=PAGE)
        for run in (run for run in runs if statuses.run_of(run.html_url) == address[0]):
            jobs = await api.page(wire.Job, f"actions/runs/{run.id}/jobs", status="failure", limit=PAGE)
            for job in (job for job in jobs if statuses.run_and_job(job.html_url) == address):
                return await api.last_bytes(f"actions/jobs/{job.id}/logs")
    return b""


async def _as_a_visitor(api: Api, address: tuple[str, str]) -> bytes:
    """A public repository's logs are public. Pages take no token."""
    site = Client(api.access, api.access.url, {})
    try:
        log = await site.last_bytes(f"/{api.access.repo}/actions/runs/{address[0]}/jobs/{address[1]}/logs")
    except (Rejected, Unavailable):
        # What cannot be seen is answered with a web page.
        return b""
    finally:
        await site.close()
    # Or with a redirect to the sign-in form.
    return log if _NOISE.search(log.decode(errors="replace")) else b""
