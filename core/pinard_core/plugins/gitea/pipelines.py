"""The pipelines of a pull request's head and of its merge, and whether one that is absent is to come."""

from datetime import datetime, timedelta

from pinard_core.model.forge import Checks, Pipeline
from pinard_core.plugins.forge.failures import Rejected
from pinard_core.plugins.gitea import statuses, wire
from pinard_core.plugins.gitea.api import PAGE, Api

# How long a status that may never come is waited for: a workflow need not run on every event.
GRACE = timedelta(minutes=5)
_WORKFLOWS = (".forgejo/workflows", ".gitea/workflows", ".github/workflows")


async def reported(api: Api, commit: str) -> list[wire.Status]:
    return await api.listed(wire.Status, f"statuses/{commit}", sort="highestindex") if commit else []


async def of_branch(api: Api, name: str) -> Pipeline:
    if (branch := await api.branch(name)) and (found := await reported(api, branch.commit.id)):
        return statuses.pipeline(branch.commit.id, found, api.access.url)
    return Pipeline(checks=Checks.NONE)


async def of_head(api: Api, pull: wire.Pull, found: list[wire.Status], since: datetime) -> Pipeline:
    target = await api.branch(pull.base.label)
    demanding = target is not None and target.enable_status_check
    required = target.status_check_contexts if target and demanding else ()
    result = statuses.pipeline(pull.head.sha, found, api.access.url, required)
    if found or demanding or not pull.head.sha:
        return result
    own, targets = await _has_workflows(api, pull.head.sha), await _has_workflows(api, pull.base.sha)
    if targets and not own:
        # Or deleting the workflows would turn a pull request green.
        return result
    has_ci = own or bool(await reported(api, pull.base.sha))
    return result if has_ci and api.clock < since + GRACE else Pipeline(checks=Checks.NONE, missing=has_ci)


async def after_merge(
    api: Api, pull: wire.Pull, found: list[wire.Status], had_checks: bool
) -> tuple[Pipeline, tuple[Pipeline, ...]]:
    """The target branch's pipeline, and the tags'."""
    commit, target = pull.merge_commit_sha, pull.base.label
    tag_of = await _tag_runs(api, commit) if found else {}
    by_ref: dict[str, list[wire.Status]] = {}
    # After a fast-forward, the commit still has the statuses that it got as a pull request.
    for one in (one for one in found if not one.context.endswith("(pull_request)")):
        by_ref.setdefault(tag_of.get(statuses.run_of(one.target_url), ""), []).append(one)
    runs = {ref: statuses.pipeline(commit, own, api.access.url).but(name=ref) for ref, own in by_ref.items()}
    if not (own := runs.pop("", None)):
        in_grace = api.clock < (pull.merged_at or pull.updated_at) + GRACE
        expected = in_grace and (had_checks or await _has_workflows(api, commit))
        own = Pipeline(checks=Checks.RUNNING if expected else Checks.NONE)
    return own.but(name=target), tuple(runs.values())


async def _tag_runs(api: Api, commit: str) -> dict[str, str]:
    """The tag of each run of Actions that was for one. A status does not name its ref."""
    newest = api.rows(wire.Tag, await api.request("GET", "tags", {"limit": PAGE}))
    if not (tags := {tag.name for tag in newest if tag.commit.sha == commit}):
        return {}
    if not (await api.repository()).has_actions:
        return {}
    tasks = (await api.find(wire.Tasks, "actions/tasks", limit=PAGE) or wire.Tasks()).workflow_runs
    return {
        run: task.head_branch
        for task in tasks
        if task.head_branch in tags and (run := statuses.run_of(task.url))
    }


async def _has_workflows(api: Api, commit: str) -> bool:
    for folder in _WORKFLOWS:
        try:
            await api.request("GET", f"contents/{folder}", {"ref": commit})
        except Rejected as error:
            if error.status != 404:
                raise
        else:
            return (await api.repository()).has_actions
    return False
