"""Running a merge request's failed and stopped checks again."""

from collections.abc import Sequence

from pinard_core.model.errors import Refused
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.gitlab import jobs, pipelines, wire
from pinard_core.plugins.forges.gitlab.api import Api


async def rerun(
    api: Api, number: int, runs: Sequence[wire.Pipeline], checks: Sequence[wire.StatusCheck]
) -> None:
    request = f"merge_requests/{number}"
    paths = [f"{request}/status_checks/{one.id}/retry" for one in checks if one.status == "failed"]
    for run in runs:
        if pipelines.is_train(run):
            # GitLab retries none of a train's pipelines.
            paths.append(f"{request}/pipelines")
        elif run.status == "canceled":
            paths.append(f"{jobs.path_of(api, run.project_id, run.id)}/retry")
        elif run.status == "failed":
            paths += [f"{one.pipeline}/retry" for one in await jobs.failed_jobs(api, run.project_id, run.id)]
    if all(run.status == "skipped" for run in runs) and not paths:
        paths.append(f"{request}/pipelines")
    if not paths:
        if manual := next((run for run in runs if run.status == "manual"), None):
            name = pipelines.name_of(manual)
            raise Refused(f"The {name} waits for a manual job. Start it on GitLab: {manual.web_url}")
        raise Refused("GitLab has no job here to run again. Push a commit, or start the check where it runs.")
    try:
        for path in dict.fromkeys(paths):
            await api.do("post", path)
    except Rejected as error:
        said = error.said.rstrip(".")
        raise Refused(f"GitLab would not run the checks again: {said}. Start a pipeline there.") from None
