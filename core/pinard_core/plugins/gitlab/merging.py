"""Why GitLab did not merge, in plain words."""

from pinard_core.model.forge import MergeResult
from pinard_core.plugins.gitlab import wire

_BLOCKED = {
    "ci_must_pass": "The project requires a pipeline that has passed.",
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
    "security_policy_violations": "It breaks one of the project's security policies.",
    "status_checks_must_pass": "The project's external status checks must pass first.",
    "title_regex": "Its title does not have the form that the project requires.",
}


def unmerged(request: wire.MergeRequest, commit: str, status: int, said: str) -> MergeResult:
    """From the answer to the merge call, and the merge request as it stood just after."""
    why = request.detailed_merge_status
    if request.sha != commit or (status == 409 and request.state == "opened"):
        return MergeResult(outcome="moved")
    if request.state == "merged":
        return MergeResult(outcome="merged")
    if status in (401, 403):
        reason = (
            f"Pinard's GitLab account may not merge into {request.target_branch}. Allow it, or merge there."
        )
    elif request.checking or why == "ci_still_running" or (status == 405 and why == "mergeable"):
        return MergeResult(outcome="waiting")
    else:
        unknown = said if why in ("", "mergeable") else why.replace("_", " ")
        reason = _BLOCKED.get(why, f"GitLab says: {unknown}.")
    return MergeResult(outcome="refused", reason=reason)
