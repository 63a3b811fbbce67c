"""Merging a pull request in the repository's own way, joining its queue, and updating its branch."""

import asyncio
import re
from dataclasses import dataclass

from pinard_core.model.errors import Refused
from pinard_core.model.forge import MergeResult
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.common.scm import MERGED, MOVED, WAITING, commit_message, refused
from pinard_core.plugins.forges.github import rules, wire
from pinard_core.plugins.forges.github.api import Api

_ENQUEUE = """
mutation($id: ID!, $commit: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $commit}) { clientMutationId }
}"""
_DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"
_WRONG_METHOD = re.compile(
    r"(?:merge commits|merges) are not allowed|must not contain merge commits|merge method", re.IGNORECASE
)
_PASSING = re.compile(
    r"base branch was modified|merge already in progress|(?:is|are) (?:in progress|queued)"
    r"|mergeability check has not yet completed|already in the queue",
    re.IGNORECASE,
)
# Between looks at a merge that GitHub carries out in the background.
_PAUSES = (0, 0.25, 0.5, 1, 2, 4, 8)


@dataclass(frozen=True)
class MergePlan:
    """How a pull request would land, and what stops it."""

    queue: bool = False
    queued: bool = False
    methods: tuple[str, ...] = ()
    blockers: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        method = self.methods[0] if self.methods else "merge"
        return "merge queue" if self.queue else "" if method == "merge" else method


def settled(pull: wire.Pull, commit: str) -> MergeResult | None:
    """What the pull request alone tells."""
    if pull.sha != commit:
        return MOVED
    if pull.merged_at:
        return MERGED
    if pull.state != "open":
        return refused("It is not open.")
    if pull.draft:
        return refused("It is marked as a draft.")
    return refused("It conflicts with the target branch.") if pull.conflict else None


async def merge(api: Api, pull: wire.Pull, plan: MergePlan, message: str) -> MergeResult:
    """Merge or join the queue. Nothing is sent past a rule, as GitHub lets an admin's account through."""
    if plan.queued:
        return WAITING
    if plan.blockers:
        return WAITING.but(reason=" ".join(plan.blockers))
    if pull.behind:
        return WAITING.but(reason=f"It must be brought up to date with {pull.target} first.")
    if not pull.clean:
        return WAITING
    try:
        if plan.queue:
            await api.graphql(_ENQUEUE, id=pull.node_id, commit=pull.sha)
            return WAITING
        return await _by_first_method(api, pull, plan, message)
    except Rejected as error:
        return _unmerged(await api.pull(pull.number), pull.sha, error)


async def dequeue(api: Api, number: int) -> None:
    if not (state := await api.merge_state(number)).queued:
        return
    try:
        await api.graphql(_DEQUEUE, id=state.id)
    except Rejected:
        # It may have left meanwhile.
        if (await api.merge_state(number)).queued:
            raise


async def update_branch(api: Api, number: int, commit: str) -> None:
    try:
        await api.request("PUT", f"pulls/{number}/update-branch", body={"expected_head_sha": commit})
    except Rejected as error:
        pull = await api.pull(number)
        if pull.sha == commit and pull.state == "open" and "no new commits" not in error.said.lower():
            raise Refused(
                f"GitHub would not bring the branch up to date with {pull.target}: "
                f"{error.said.rstrip('.')}. Ask the agent to merge {pull.target} into it."
            ) from None


async def _by_first_method(api: Api, pull: wire.Pull, plan: MergePlan, message: str) -> MergeResult:
    for method in plan.methods:
        subject, body = commit_message(pull, message, method)
        words = {"commit_title": subject, "commit_message": body}
        try:
            return await _send(api, pull.number, {"sha": pull.sha, "merge_method": method, **words})
        except Rejected as error:
            # Classic protection also bars methods, and not every token is shown it.
            if error.status != 405 or not _WRONG_METHOD.search(error.said):
                raise
    return refused(rules.NO_METHOD.format(target=pull.target))


async def _send(api: Api, number: int, body: dict[str, object]) -> MergeResult:
    """By the call that obeys every rule even for an admin. Only a server that lacks it gets the older one."""
    path = f"pulls/{number}/merge-async"
    try:
        done = await api.send(wire.AsyncMerge, "PUT", path, **body, bypass_rules=False)
    except Rejected as error:
        if error.status == 409:
            # An earlier request is still under way.
            return WAITING
        if error.status != 404:
            raise
        merged = (await api.send(wire.Merge, "PUT", f"pulls/{number}/merge", **body)).merged
        return MERGED if merged else WAITING
    path = f"{path}/{done.uuid}"
    for pause in _PAUSES:
        if done.status == "pending":
            await asyncio.sleep(pause)
            done = await api.get(wire.AsyncMerge, path)
    if done.status == "failed":
        raise Rejected(405, done.message, done.message)
    return MERGED if done.status == "merged" else WAITING


def _unmerged(pull: wire.Pull, commit: str, error: Rejected) -> MergeResult:
    """From GitHub's refusal, and the pull request as it stood just after."""
    if result := settled(pull, commit):
        return result
    if error.status == 409:
        return MOVED
    if error.status in (403, 404):
        return refused(f"Pinard's GitHub account may not merge into {pull.target}. Allow it, or merge there.")
    # A rule has come into play since the last look, and the next snapshot names it.
    if not pull.clean or _PASSING.search(error.said):
        return WAITING
    return refused(f"GitHub says: {error.said.rstrip('.')}.")
