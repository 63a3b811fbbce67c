"""How a repository lets a pull request be merged, and why it did not, in plain words."""

import re
from collections.abc import Sequence

from pinard_core.model.forge import MergeResult
from pinard_core.plugins.github import wire

QUEUE = (
    "{target} takes changes only through a merge queue, which Pinard does not use. "
    "Add the pull request to the queue on GitHub: Pinard will see the merge."
)
NO_METHOD = "The repository's settings and the rules of {target} leave no method of merging."
_WRONG_METHOD = re.compile(
    r"(?:merge commits|merges) are not allowed|must not contain merge commits|merge method", re.IGNORECASE
)
_PASSING = re.compile(
    r"base branch was modified|merge already in progress|(?:is|are) (?:in progress|queued)", re.I
)


def refusal(reason: str, pull: wire.Pull) -> MergeResult:
    return MergeResult(outcome="refused", reason=reason.format(target=pull.base.ref))


def queued(rules: Sequence[wire.Rule]) -> bool:
    return any(rule.type == "merge_queue" for rule in rules)


def methods(repository: wire.Repository, rules: Sequence[wire.Rule]) -> list[str]:
    """Those that are allowed, beginning with the one that keeps the approved commit in the history."""
    linear = any(rule.type == "required_linear_history" for rule in rules)
    allowed = {
        "merge": repository.allow_merge_commit and not linear,
        "squash": repository.allow_squash_merge,
        "rebase": repository.allow_rebase_merge,
    }
    lists = [only for rule in rules if (only := rule.parameters.allowed_merge_methods) is not None]
    return [method for method, may in allowed.items() if may and all(method in only for only in lists)]


def wrong_method(status: int, said: str) -> bool:
    return status == 405 and bool(_WRONG_METHOD.search(said))


def settled(pull: wire.Pull, commit: str) -> MergeResult | None:
    """What the pull request alone tells."""
    if pull.head.sha != commit:
        return MergeResult(outcome="moved")
    if pull.merged_at:
        return MergeResult(outcome="merged")
    if pull.state != "open":
        return refusal("It is not open.", pull)
    if pull.draft:
        return refusal("It is marked as a draft.", pull)
    return refusal("It conflicts with the target branch.", pull) if pull.conflict else None


def unmerged(pull: wire.Pull, commit: str, status: int, said: str) -> MergeResult:
    """From the answer to the merge call, and the pull request as it stood just after."""
    if result := settled(pull, commit):
        return result
    if status == 409:
        return MergeResult(outcome="moved")
    if "merge queue" in said.lower():
        return refusal(QUEUE, pull)
    if status in (403, 404):
        return refusal("Pinard's GitHub account may not merge into {target}. Allow it, or merge there.", pull)
    if pull.checking or _PASSING.search(said):
        return MergeResult(outcome="waiting")
    if pull.mergeable_state == "behind":
        return refusal("It must be brought up to date with {target} first.", pull)
    return MergeResult(outcome="refused", reason=f"GitHub says: {said.rstrip('.')}.")
