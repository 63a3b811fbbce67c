"""Gitea's pull requests."""

import asyncio

from pinard_core.model.errors import ConfigError, Refused, UsageError
from pinard_core.model.forge import Author, Checks, MergeResult, Pipeline, Proposal, Snapshot
from pinard_core.model.names import is_commit
from pinard_core.plugins.forges.common.access import segment
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.authors import Profile
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.common.scm import MERGED, WAITING, ServerScm, refused
from pinard_core.plugins.forges.common.text import keyed
from pinard_core.plugins.forges.gitea import jobs, merging, pipelines, wire
from pinard_core.plugins.forges.gitea.api import PAGE, Api
from pinard_core.plugins.forges.gitea.conversation import Conversation
from pinard_core.plugins.forges.gitea.feed import CommentFeed
from pinard_core.plugins.forges.gitea.polling import Poller, Reading
from pinard_core.plugins.protocols.scm import ScmContext

# The pauses between looks at a pull request that Gitea may still be checking for conflicts.
_CHECKING_SECONDS = (0.25, 0.25, 0.5, 1, 1, 2)
_UNSUBMITTED = ("PENDING", "REQUEST_REVIEW")


class GiteaScm(CommentFeed, ServerScm):
    def __init__(self, context: ScmContext) -> None:
        self._api: Api = Api(context)
        self._poller: Poller = Poller(self._api, self._read)
        # The pull requests that Gitea has refused as outdated: only an administrator can read that rule.
        self._must_be_current: set[int] = set()

    async def examine(self) -> str:
        if not (await self._api.repository()).has_pull_requests:
            repo = self._api.access.repo
            raise ConfigError(f"{repo} has pull requests turned off. Turn them on in its settings.")
        return await super().examine()

    async def snapshot(self, number: int) -> Snapshot:
        self._poller.mark_stale(number)
        self._poller.remember(reading := await self._read(number))
        return reading.snapshot

    async def overview(self, number: int) -> Snapshot:
        return (await self._pull(number)).snapshot(Pipeline(checks=Checks.RUNNING))

    async def reply(self, number: int, discussion: str, text: str, key: str) -> None:
        said, body = await self._conversation(number, await self._reviews(number)), keyed(text, key)
        if said.has(key):
            return
        if first := said.opener(discussion):
            comment = {
                "path": first.path,
                "new_position": first.position,
                "old_position": first.original_position,
                "body": body,
            }
            await self._api.send(
                Answer, "POST", f"pulls/{number}/reviews", event="COMMENT", comments=[comment]
            )
        else:
            await self._api.send(Answer, "POST", f"issues/{number}/comments", body=body)

    async def branch_pipeline(self, branch: str) -> Pipeline:
        return await pipelines.of_branch(self._api, branch)

    async def failure_log(self, pipeline: Pipeline) -> str:
        return await jobs.failure_log(self._api, pipeline)

    async def merge(self, number: int, commit: str, message: str) -> MergeResult:
        self._poller.mark_stale(number)
        api, pull = self._api, await self._pull(number)
        how = merging.style(await api.repository())
        if pull.state == "open" and pull.sha == commit and (target := await api.branch(pull.target)):
            rule = await api.protection(target)
            if blockers := merging.blockers(target, rule, await self._reviews(number)):
                return refused(" ".join(blockers))
            if pull.mergeable and await self._behind(pull, how, rule):
                return WAITING
        try:
            await api.request(
                "POST", f"pulls/{number}/merge", body=merging.merge_body(how, pull, commit, message)
            )
        except Rejected as error:
            if merging.says_behind(error.said):
                self._must_be_current.add(number)
            return merging.unmerged(*await self._checked(number), commit, error.status, error.said)
        return MERGED

    async def update_branch(self, number: int, commit: str) -> None:
        self._poller.mark_stale(number)
        api, pull = self._api, await self._pull(number)
        # The call cannot name its commit, and fails on a branch that is up to date.
        if pull.sha != commit or not await api.is_behind(pull):
            return
        # A fast-forward would put an update's merge commit on the target.
        how = "rebase" if merging.style(await api.repository()) == "fast-forward-only" else "merge"
        try:
            await api.request("POST", f"pulls/{number}/update", {"style": how})
        except Rejected as error:
            cause = "Pinard's account may not do so" if error.status == 403 else error.said.rstrip(".")
            raise Refused(
                f"Gitea would not update the branch by a {how}: {cause}. "
                f"Bring it up to date with {pull.target} and push, or ask the agent to."
            ) from None

    async def release(self, number: int) -> None:
        await super().release(number)
        self._must_be_current.discard(number)

    async def _find_author(self, account: str) -> Author | None:
        us = await self._api.get(Profile, "/user")
        user = await self._api.find(Profile, f"/users/{segment(account)}")
        # An administrator, or the account itself, is shown even an address that the person has hidden.
        return (
            user.author(user.email) if user and user.email and not us.is_admin and us.id != user.id else None
        )

    async def _find_branch(self, name: str) -> wire.Branch | None:
        return await self._api.branch(name)

    async def _make_branch(self, name: str, start: str) -> None:
        source = {"old_ref_name" if is_commit(start) else "old_branch_name": start}
        await self._api.send(Answer, "POST", "branches", new_branch_name=name, **source)

    async def _candidates(self, proposal: Proposal) -> list[wire.Pull]:
        """No list can be narrowed to a branch, and the call for one branch may give any of its past ones."""
        api = self._api
        # Also the one call that tells a wrong `repo` from anything else that is missing.
        await api.repository()
        still_open = await api.listed(wire.Pull, "pulls", state="open")
        return still_open + await api.page(
            wire.Pull, "pulls", state="closed", sort="recentupdate", limit=PAGE
        )

    async def _read(self, number: int) -> Reading:
        api = self._api
        pull, conflict = await self._checked(number)
        last = self._poller.readings.get(number)
        since = last.head_since if last and last.pull.sha == pull.sha else api.clock
        reviews = await self._reviews(number)
        said = await self._conversation(number, reviews)
        target = await api.branch(pull.target)
        found = await pipelines.reported(api, pull.sha)
        seen = pull.snapshot(await pipelines.of_head(api, pull, target, found, since)).but(
            conflict=conflict,
            comments=said.comments,
            unresolved_discussions=said.unresolved,
            approvers=said.approvers(pull.sha),
            objectors=said.objectors,
        )
        if seen.state == "open":
            how, rule = merging.style(await api.repository()), await api.protection(target)
            seen = seen.but(
                base=pull.base_sha,
                behind=await self._behind(pull, how, rule),
                blockers=merging.blockers(target, rule, reviews) if target else (),
                method=merging.METHODS[how],
            )
        if pull.merged:
            had_checks, found = bool(found), await pipelines.reported(api, pull.merged_as)
            after, tags = await pipelines.after_merge(api, pull, found, had_checks)
            seen = seen.but(target_pipeline=after, tag_pipelines=tags)
        return Reading(seen, stale=False, pull=pull, target=target, statuses=found, head_since=since)

    async def _behind(self, pull: wire.Pull, how: str, rule: wire.Protection) -> bool:
        ruled = rule.block_on_outdated_branch or pull.number in self._must_be_current
        return (ruled or how == "fast-forward-only") and await self._api.is_behind(pull)

    async def _checked(self, number: int) -> tuple[wire.Pull, bool]:
        """The pull request and whether it conflicts, once Gitea has had the time to check."""
        pull, last = await self._pull(number), self._poller.readings.get(number)
        known = last and last.snapshot.conflict and last.pull.sha == pull.sha
        for pause in () if known else _CHECKING_SECONDS:
            if not merging.may_conflict(pull):
                break
            await asyncio.sleep(pause)
            pull = await self._pull(number)
        return pull, merging.may_conflict(pull)

    async def _pull(self, number: int) -> wire.Pull:
        if not (pull := await self._api.find(wire.Pull, f"pulls/{number}")):
            await self._api.repository()
            raise UsageError(f"{self._api.access.repo} has no pull request #{number}.")
        return pull

    async def _reviews(self, number: int) -> list[wire.Review]:
        return await self._api.listed(wire.Review, f"pulls/{number}/reviews")

    async def _conversation(self, number: int, listed: list[wire.Review]) -> Conversation:
        api = self._api
        reviews = [review for review in listed if review.state not in _UNSUBMITTED]
        on_lines: list[wire.LineComment] = []
        for review in reviews:
            if review.comments_count:
                on_lines += await api.every(wire.LineComment, f"pulls/{number}/reviews/{review.id}/comments")
        remarks = await api.listed(wire.Remark, f"issues/{number}/comments")
        return Conversation(await api.account(), remarks, reviews, sorted(on_lines, key=lambda one: one.id))
