"""What Gitea's `mergeable` means, and why it did not merge."""

from pinard_core.model.forge import MergeResult
from pinard_core.plugins.gitea import wire

# By the words of Gitea's answer.
_BLOCKED = {
    "work in progress": "It is marked as a draft.",
    "enough approvals": "It lacks an approval that the branch's protection requires on Gitea.",
    "requested changes": "A reviewer has requested changes on Gitea.",
    "official review requests": "A reviewer who was asked on Gitea has yet to answer.",
    "status checks": "The status checks that the branch's protection requires must pass first.",
    "behind": "It must be brought up to date with the target branch first.",
    "not allowed to merge": "Pinard's Gitea account may not merge into that branch. Allow it to.",
}


def may_conflict(pull: wire.Pull) -> bool:
    """It conflicts, or Gitea is still checking: the API says the same of both."""
    blocked = pull.state == "open" and not pull.draft and not pull.mergeable
    return blocked and pull.merge_base != pull.base.sha


def unmerged(pull: wire.Pull, conflict: bool, commit: str, status: int, said: str) -> MergeResult:
    """From the answer to the merge call, and the pull request as it stood just after."""
    words = said.lower()
    if pull.head.sha != commit or "head out of date" in words:
        return MergeResult(outcome="moved")
    if pull.merged:
        return MergeResult(outcome="merged")
    if pull.state != "open":
        reason = "It is not open."
    elif conflict:
        reason = "It conflicts with the target branch."
    elif "try again later" in words or "push out of date" in words:
        return MergeResult(outcome="waiting")
    else:
        known = (reason for sign, reason in _BLOCKED.items() if sign in words)
        reason = next(known, f"Gitea says: {said.rstrip('.') or status}.")
    return MergeResult(outcome="refused", reason=reason)
