"""The repository's own way to merge, what stands in that way, and why Gitea did not merge."""

from collections.abc import Sequence

from pinard_core.model.forge import MergeResult
from pinard_core.model.names import is_sessions_branch
from pinard_core.plugins.forges.common.scm import MERGED, MOVED, WAITING, commit_message, refused
from pinard_core.plugins.forges.gitea import wire

# By the words of Gitea's answer.
_BLOCKED = {
    "work in progress": "It is marked as a draft.",
    "enough approvals": "It lacks an approval that the branch's protection requires on Gitea.",
    "requested changes": "A reviewer has requested changes on Gitea.",
    "official review requests": "A reviewer who was asked on Gitea has yet to answer.",
    "status checks": "The status checks that the branch's protection requires must pass first.",
    "not allowed to merge": "Pinard's Gitea account may not merge into that branch. Allow it to.",
}
# Each style, and its name on a card.
METHODS = {
    "merge": "",
    "squash": "squash",
    "rebase": "rebase",
    "rebase-merge": "semi-linear merge",
    "fast-forward-only": "fast-forward",
}


def style(repository: wire.Repository) -> str:
    """The default if allowed, else the first that is. Never "manually-merged", which skips all rules."""
    allowed = {
        "merge": repository.allow_merge_commits,
        "squash": repository.allow_squash_merge,
        "rebase": repository.allow_rebase,
        "rebase-merge": repository.allow_rebase_explicit,
        "fast-forward-only": repository.allow_fast_forward_only_merge,
    }
    return next((one for one in (repository.default_merge_style, *allowed) if allowed.get(one)), "merge")


def merge_body(how: str, pull: wire.Pull, commit: str, message: str) -> dict[str, object]:
    """What a merge call asks for. Without `force_merge`, Gitea holds an administrator to every rule."""
    subject, body = commit_message(pull, message, how)
    asked: dict[str, object] = {
        "Do": how,
        "head_commit_id": commit,
        "MergeTitleField": subject,
        "MergeMessageField": body,
    }
    # The branch of a pull request that Pinard only tracks is its author's.
    if is_sessions_branch(pull.branch) and not pull.from_fork:
        asked["delete_branch_after_merge"] = True
    return asked


def blockers(target: wire.Branch, rule: wire.Protection, reviews: Sequence[wire.Review]) -> tuple[str, ...]:
    official = [one for one in reviews if one.official and not one.dismissed]
    states = [one.state for one in official]
    approvals = sum(
        one.state == "APPROVED" and not (one.stale and rule.ignore_stale_approvals) for one in official
    )
    stands = {
        "not allowed to merge": not target.user_can_merge,
        "enough approvals": approvals < target.required_approvals,
        "requested changes": rule.block_on_rejected_reviews and "REQUEST_CHANGES" in states,
        "official review requests": rule.block_on_official_review_requests and "REQUEST_REVIEW" in states,
    }
    return tuple(_BLOCKED[sign] for sign in stands if stands[sign])


def says_behind(said: str) -> bool:
    return "is behind" in said.lower()


def may_conflict(pull: wire.Pull) -> bool:
    """It conflicts, or Gitea is still checking: the API says the same of both."""
    blocked = pull.state == "open" and not pull.draft and not pull.mergeable
    return blocked and pull.merge_base != pull.base_sha


def unmerged(pull: wire.Pull, conflict: bool, commit: str, status: int, said: str) -> MergeResult:
    """Tell why Gitea did not merge, from its answer and the pull request as it stood just after."""
    words = said.lower()
    if pull.sha != commit or "head out of date" in words:
        return MOVED
    if pull.merged:
        return MERGED
    if pull.state != "open":
        return refused("It is not open.")
    if conflict:
        return refused("It conflicts with the target branch.")
    if "try again later" in words or "push out of date" in words or says_behind(said):
        return WAITING
    known = (reason for sign, reason in _BLOCKED.items() if sign in words)
    return refused(next(known, f"Gitea says: {said.rstrip('.') or status}."))
