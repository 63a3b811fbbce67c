"""The project's own way to merge, and what stands in that way, in plain words."""

from pinard_core.model.forge import MergeResult, Pipeline
from pinard_core.plugins.forges.common.scm import MERGED, MOVED, WAITING, refused
from pinard_core.plugins.forges.common.text import inert_plain, title_line
from pinard_core.plugins.forges.gitlab import wire

_BLOCKED = {
    "ci_must_pass": "The project requires a pipeline that has passed.",
    "ci_still_running": "The project requires a pipeline that has finished.",
    "code_owners_approval": "It lacks the approval of a code owner.",
    "commits_status": "The source branch is missing, or has no commits.",
    "conflict": "It conflicts with the target branch.",
    "discussions_not_resolved": "Its discussions must all be resolved first.",
    "draft_status": "It is marked as a draft.",
    "jira_association_missing": "Its title or description must name a Jira issue.",
    "locked_lfs_files": "It changes LFS files that someone else has locked.",
    "locked_paths": "It changes paths that someone else has locked.",
    "merge_request_blocked": "Another merge request must be merged first.",
    "merge_time": "It is set not to be merged before a later time.",
    "need_rebase": "It must be rebased on the target branch first.",
    "not_approved": "It lacks an approval that the project requires on GitLab.",
    "not_open": "It is not open.",
    "requested_changes": "A reviewer has requested changes on GitLab.",
    "security_policy_pipeline_check": "A security policy requires every pipeline of the commit to pass.",
    "security_policy_violations": "It breaks one of the project's security policies.",
    "status_checks_must_pass": "The project's external status checks must pass first.",
    "title_regex": "Its title does not have the form that the project requires.",
}
# A snapshot has a field of its own for each of these.
_NO_BLOCKER = ("", "mergeable", "not_open", "conflict", "draft_status", "need_rebase")
_ABOUT_CHECKS = ("ci_must_pass", "ci_still_running", "status_checks_must_pass")
_LINEAR = {"ff": "fast-forward", "rebase_merge": "semi-linear merge"}


def squashes(project: wire.Project, request: wire.MergeRequest) -> bool:
    if request.squash_on_merge is not None:
        return request.squash_on_merge
    return project.squash_option == "always" or (request.squash and project.squash_option != "never")


def method(project: wire.Project, request: wire.MergeRequest) -> str:
    way = "merge train" if project.merge_trains_enabled else _LINEAR.get(project.merge_method, "")
    return " and ".join(filter(None, ("squash" if squashes(project, request) else "", way)))


def queued(project: wire.Project, request: wire.MergeRequest) -> bool:
    under_way = request.state in ("opened", "locked") and request.merge_when_pipeline_succeeds
    return project.merge_trains_enabled and under_way


def behind(project: wire.Project, request: wire.MergeRequest) -> bool:
    """The status names one obstacle alone, so a missing approval would hide this one. A train rebases."""
    linear = project.merge_method in _LINEAR and not project.merge_trains_enabled
    outdated = request.detailed_merge_status == "need_rebase" or (linear and request.diverged_commits_count)
    return request.state == "opened" and bool(outdated)


def blockers(request: wire.MergeRequest, approvals: wire.Approvals, pipeline: Pipeline) -> tuple[str, ...]:
    if request.state != "opened":
        return ()
    status = request.detailed_merge_status
    said_by_checks = status in _ABOUT_CHECKS and (
        not pipeline.checks.green or request.merge_when_pipeline_succeeds
    )
    stands = {
        _reason(status): not (request.checking or status in _NO_BLOCKER or said_by_checks),
        _forbidden(request): not request.can_merge,
    }
    found = [reason for reason, does in stands.items() if does]
    if approvals.approvals_left:
        found.append(_reason("not_approved"))
    if not request.blocking_discussions_resolved:
        found.append(_reason("discussions_not_resolved"))
    return tuple(sorted(set(found)))


def merge_body(project: wire.Project, request: wire.MergeRequest, message: str) -> dict[str, object]:
    """What a merge call asks for. Where the project has a template for a message, GitLab writes it."""
    asked: dict[str, object] = {}
    message = inert_plain(message)
    if squashes(project, request):
        _, _, body = message.partition("\n")
        message = f"{title_line(request.title)}\n{body}"
        # Older servers refuse a merge without it, even where the project requires a squash.
        asked["squash"] = True
    if project.merge_trains_enabled:
        return asked
    if asked and not project.squash_commit_template:
        asked["squash_commit_message"] = message
    if not project.merge_commit_template:
        asked["merge_commit_message"] = message
    return asked


def held(project: wire.Project, request: wire.MergeRequest, commit: str) -> MergeResult | None:
    """Why no merge is to be sent now, if there is a reason."""
    why = request.detailed_merge_status
    if request.sha != commit:
        return MOVED
    if request.state == "merged":
        return MERGED
    if not request.can_merge:
        return refused(_forbidden(request))
    if request.checking or queued(project, request) or why in ("ci_still_running", "need_rebase"):
        return WAITING
    if why not in ("", "mergeable"):
        return refused(_reason(why))
    return WAITING if behind(project, request) else None


def unmerged(request: wire.MergeRequest, status: int, said: str) -> MergeResult:
    """What a refusal means, where the merge request shows no reason for it."""
    if status == 409:
        return MOVED
    if status == 405 and request.detailed_merge_status == "mergeable":
        return WAITING
    reason = _forbidden(request) if status in (401, 403) else f"GitLab says: {said.rstrip('.')}."
    return refused(reason)


def _reason(status: str) -> str:
    return _BLOCKED.get(status, f"GitLab says: {status.replace('_', ' ')}.")


def _forbidden(request: wire.MergeRequest) -> str:
    return f"Pinard's GitLab account may not merge into {request.target}. Allow it, or merge there."
