"""Gitea's pull requests."""

import asyncio
from collections.abc import Mapping
from functools import partial

from pinard_core.model.errors import ConfigError, Refused, UsageError
from pinard_core.model.forge import FileChange, MergeResult, Pipeline, Proposal, Snapshot
from pinard_core.model.names import is_commit
from pinard_core.plugins.forges.common import branches, pulls
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.common.text import keyed
from pinard_core.plugins.forges.gitea import jobs, merging, pipelines, wire
from pinard_core.plugins.forges.gitea.api import PAGE, Api
from pinard_core.plugins.forges.gitea.conversation import Conversation
from pinard_core.plugins.forges.gitea.polling import Poller, Reading
from pinard_core.plugins.protocols.scm import ScmContext

# The pauses between looks at a pull request that Gitea may still be checking for conflicts.
_CHECKING_SECONDS = (0.25, 0.25, 0.5, 1, 1, 2)
_UNSUBMITTED = ("PENDING", "REQUEST_REVIEW")


class GiteaScm:
    def __init__(self, context: ScmContext) -> None:
        self._default_branch = context.config.vigne(context.vigne).default_branch
        self._api = Api(context)
        self._access = self._api.access
        self._poller = Poller(self._api, self._read)
        # The pull requests that Gitea has refused as outdated: only an administrator can read that rule.
        self._must_be_current: set[int] = set()

    async def examine(self) -> str:
        account, repo = await self._api.account(), self._access.repo
        if not (await self._api.repository()).has_pull_requests:
            raise ConfigError(f"{repo} has pull requests turned off. Turn them on in its settings.")
        if not await self._api.branch(self._default_branch):
            raise branches.no_default(repo, self._default_branch)
        return f"Gitea at {self._access.url} shows {repo} to @{account}."

    async def push_url(self) -> str:
        return await self._access.push_url()

    def git_env(self, push_url: str) -> dict[str, str]:
        return self._access.git_env(push_url)

    async def create_branch(self, name: str, start: str) -> None:
        source = {"old_ref_name" if is_commit(start) else "old_branch_name": start}
        make = partial(self._api.send, Answer, "POST", "branches", new_branch_name=name, **source)
        await branches.ensure(name, self._api.branch, make)

    async def poll(self, watched: Mapping[int, Snapshot]) -> set[int]:
        return await self._poller.poll(watched)

    async def open(self, proposal: Proposal) -> Snapshot:
        known = await self._carrying(proposal)
        return await self.snapshot(known.number if known else await pulls.create(self._api, proposal))

    async def snapshot(self, number: int) -> Snapshot:
        self._poller.doubt(number)
        self._poller.remember(reading := await self._read(number))
        return reading.snapshot

    async def reply(self, number: int, discussion: str, text: str, key: str) -> None:
        said, body = await self._conversation(number, await self._reviews(number)), keyed(text, key)
        if said.has(key):
            return
        if first := said.opener(discussion):
            line = {
                "path": first.path,
                "new_position": first.position,
                "old_position": first.original_position,
            }
            await self._api.send(
                Answer,
                "POST",
                f"pulls/{number}/reviews",
                event="COMMENT",
                comments=[line | {"body": body}],
            )
        else:
            await self._api.send(Answer, "POST", f"issues/{number}/comments", body=body)

    async def describe(self, number: int, text: str) -> None:
        await pulls.describe(self._api, number, text)

    async def changes(self, number: int, commit: str) -> list[FileChange]:
        return await pulls.changes(self._api, number)

    async def branch_pipeline(self, branch: str) -> Pipeline:
        return await pipelines.of_branch(self._api, branch)

    async def failure_log(self, pipeline: Pipeline) -> str:
        return await jobs.failure_log(self._api, pipeline)

    async def merge(self, number: int, commit: str, message: str) -> MergeResult:
        self._poller.doubt(number)
        api, pull = self._api, await self._pull(number)
        how = merging.style(await api.repository())
        if pull.state == "open" and pull.head.sha == commit and (target := await api.branch(pull.base.label)):
            rule = await api.protection(target)
            if blockers := merging.blockers(target, rule, await self._reviews(number)):
                return MergeResult(outcome="refused", reason=" ".join(blockers))
            if pull.mergeable and await self._behind(pull, how, rule):
                return MergeResult(outcome="waiting")
        try:
            await api.request("POST", f"pulls/{number}/merge", body=merging.order(how, pull, commit, message))
        except Rejected as error:
            if merging.says_behind(error.said):
                self._must_be_current.add(number)
            return merging.unmerged(*await self._checked(number), commit, error.status, error.said)
        return MergeResult(outcome="merged")

    async def update_branch(self, number: int, commit: str) -> None:
        self._poller.doubt(number)
        api, pull = self._api, await self._pull(number)
        # The call cannot name its commit, and fails on a branch that is up to date.
        if pull.head.sha != commit or not await api.is_behind(pull):
            return
        # A fast-forward would put an update's merge commit on the target.
        how = "rebase" if merging.style(await api.repository()) == "fast-forward-only" else "merge"
        try:
            await api.request("POST", f"pulls/{number}/update", {"style": how})
        except Rejected as error:
            cause = "Pinard's account may not do so" if error.status == 403 else error.said.rstrip(".")
            raise Refused(
                f"Gitea would not update the branch by a {how}: {cause}. "
                f"Bring it up to date with {pull.base.label} and push, or ask the agent to."
            ) from None

    async def release(self, number: int) -> None:
        self._poller.readings.pop(number, None)
        self._must_be_current.discard(number)

    async def close(self) -> None:
        await self._api.close()

    async def _carrying(self, proposal: Proposal) -> wire.Pull | None:
        """No list can be narrowed to a branch, and the call for one branch may give any of its past ones."""
        api = self._api
        # Also the one call that tells a wrong `repo` from anything else that is missing.
        await api.repository()
        still_open = await api.listed(wire.Pull, "pulls", state="open")
        # Someone may have merged or closed it before the daemon recorded that it was opened.
        query = {"state": "closed", "sort": "recentupdate", "limit": PAGE}
        ended = api.rows(wire.Pull, await api.request("GET", "pulls", query))
        found = [*still_open, *(one for one in ended if one.head.sha == proposal.head)]
        # Anyone can give a fork's branch the same name.
        return next((one for one in found if one.head.label == proposal.branch and not one.from_fork), None)

    async def _read(self, number: int) -> Reading:
        api = self._api
        pull, conflict = await self._checked(number)
        last = self._poller.readings.get(number)
        since = last.head_since if last and last.pull.head.sha == pull.head.sha else api.clock
        reviews = await self._reviews(number)
        said = await self._conversation(number, reviews)
        target = await api.branch(pull.base.label)
        found = await pipelines.reported(api, pull.head.sha)
        seen = Snapshot(
            number=number,
            url=pull.html_url,
            state="merged" if pull.merged else "open" if pull.state == "open" else "closed",
            head=pull.head.sha,
            draft=pull.draft,
            conflict=conflict,
            pipeline=await pipelines.of_head(api, pull, target, found, since),
            title=pull.title,
            branch=pull.head.label,
            target=pull.base.label,
            from_fork=pull.from_fork,
            comments=said.comments,
            unresolved_discussions=said.unresolved,
            approvers=said.approvers(pull.head.sha),
            objectors=said.objectors,
        )
        if seen.state == "open":
            how, rule = merging.style(await api.repository()), await api.protection(target)
            seen = seen.but(
                base=pull.base.sha,
                behind=await self._behind(pull, how, rule),
                blockers=merging.blockers(target, rule, reviews) if target else (),
                method=merging.METHODS[how],
            )
        if pull.merged:
            had_checks, found = bool(found), await pipelines.reported(api, pull.merge_commit_sha)
            after, tags = await pipelines.after_merge(api, pull, found, had_checks)
            seen = seen.but(merged_as=pull.merge_commit_sha, target_pipeline=after, tag_pipelines=tags)
        return Reading(pull, seen, target, found, since)

    async def _behind(self, pull: wire.Pull, how: str, rule: wire.Protection) -> bool:
        ruled = rule.block_on_outdated_branch or pull.number in self._must_be_current
        return (ruled or how == "fast-forward-only") and await self._api.is_behind(pull)

    async def _checked(self, number: int) -> tuple[wire.Pull, bool]:
        """The pull request and whether it conflicts, once Gitea has had the time to check."""
        pull, last = await self._pull(number), self._poller.readings.get(number)
        known = last and last.snapshot.conflict and last.pull.head.sha == pull.head.sha
        for pause in () if known else _CHECKING_SECONDS:
            if not merging.may_conflict(pull):
                break
            await asyncio.sleep(pause)
            pull = await self._pull(number)
        return pull, merging.may_conflict(pull)

    async def _pull(self, number: int) -> wire.Pull:
        if not (pull := await self._api.find(wire.Pull, f"pulls/{number}")):
            await self._api.repository()
            raise UsageError(f"{self._access.repo} has no pull request #{number}.")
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
