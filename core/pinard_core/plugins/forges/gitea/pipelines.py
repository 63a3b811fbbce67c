"""The pipelines of a pull request's head and of its merge, and whether one that is absent is to come."""

from datetime import datetime

from pinard_core.model.forge import Checks, Pipeline
from pinard_core.plugins.forges.common.failures import unless_rejected
from pinard_core.plugins.forges.common.verdict import GRACE, outcome
from pinard_core.plugins.forges.gitea import statuses, wire
from pinard_core.plugins.forges.gitea.api import PAGE, Api

_WORKFLOWS = (".forgejo/workflows", ".gitea/workflows", ".github/workflows")


async def reported(api: Api, commit: str) -> list[wire.Status]:
    return await api.listed(wire.Status, f"statuses/{commit}", sort="highestindex") if commit else []


async def of_branch(api: Api, name: str) -> Pipeline:
    commit = branch.tip if (branch := await api.branch(name)) else ""
    return statuses.pipeline(commit, await reported(api, commit), api.access.url)


async def of_head(
    api: Api, pull: wire.Pull, target: wire.Branch | None, found: list[wire.Status], since: datetime
) -> Pipeline:
    head, base = pull.sha, pull.base_sha
    if not head:
        return Pipeline(checks=Checks.RUNNING)
    # A protection that names no status wants any one.
    required = (target.status_check_contexts or ("*",)) if target and target.enable_status_check else ()
    has_ci = bool(
        found
        or required
        or await _has_workflows(api, head)
        # The target counts too, or deleting the workflows would turn a pull request green.
        or await _has_workflows(api, base)
        or await reported(api, base)
    )
    patient = api.clock < since + GRACE
    result = statuses.pipeline(head, found, api.access.url, required, has_ci=has_ci, patient=patient)
    return result.but(awaited=("any status",)) if result.awaited == ("*",) else result


async def after_merge(
    api: Api, pull: wire.Pull, found: list[wire.Status], had_checks: bool
) -> tuple[Pipeline, tuple[Pipeline, ...]]:
    """The target branch's pipeline, and the tags'."""
    commit, target = pull.merged_as, pull.target
    tag_of = await _tag_runs(api, commit) if found else {}
    by_ref: dict[str, list[wire.Status]] = {}
    # After a fast-forward, the commit still has the statuses that it got as a pull request.
    for one in (one for one in found if not one.context.endswith("(pull_request)")):
        by_ref.setdefault(tag_of.get(statuses.run_of(one.target_url), ""), []).append(one)
    in_grace = api.clock < (pull.merged_at or pull.updated_at) + GRACE
    expected = "" not in by_ref and in_grace and (had_checks or await _has_workflows(api, commit))

    def judged(ref: str) -> Pipeline:
        result = statuses.pipeline(commit, by_ref.get(ref, ()), api.access.url, has_ci=expected, patient=True)
        return outcome(result, ref or target, patient=in_grace)

    return judged(""), tuple(judged(ref) for ref in by_ref if ref)


async def _tag_runs(api: Api, commit: str) -> dict[str, str]:
    """The tag of each run of Actions that was for one. A status does not name its ref."""
    newest = await api.page(wire.Tag, "tags", limit=PAGE)
    if not (tags := {tag.name for tag in newest if tag.sha == commit}):
        return {}
    if not (await api.repository()).has_actions:
        return {}
    with unless_rejected(404, 410):
        tasks = await api.page(wire.Task, "actions/tasks", limit=PAGE)
        runs = {statuses.run_of(task.url): task.head_branch for task in tasks if task.head_branch in tags}
        return {run: tag for run, tag in runs.items() if run}
    return {}


async def _has_workflows(api: Api, commit: str) -> bool:
    for folder in _WORKFLOWS:
        if await api.attempt("GET", f"contents/{folder}", {"ref": commit}):
            return (await api.repository()).has_actions
    return False
