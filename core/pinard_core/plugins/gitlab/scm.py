"""GitLab's merge requests."""

from collections.abc import Mapping
from functools import partial

from pinard_core.model.errors import UsageError
from pinard_core.model.forge import (
    Checks,
    FileChange,
    MergeResult,
    Pipeline,
    Proposal,
    ReviewState,
    Snapshot,
)
from pinard_core.plugins.forge import branches
from pinard_core.plugins.forge.access import segment
from pinard_core.plugins.forge.answer import Answer
from pinard_core.plugins.forge.descriptions import Described, with_block, without_quick_actions
from pinard_core.plugins.forge.failures import Rejected
from pinard_core.plugins.forge.text import inert, keyed, title_line
from pinard_core.plugins.gitlab import jobs, merging, notes, pipelines, polling, wire
from pinard_core.plugins.gitlab.access import access_to
from pinard_core.plugins.gitlab.api import Api
from pinard_core.plugins.scm import ScmContext

_ENDED: dict[str, ReviewState] = {"merged": "merged", "closed": "closed"}


class GitLabScm:
    def __init__(self, context: ScmContext) -> None:
        self._default_branch = context.config.vigne(context.vigne).default_branch
        self._access = access_to(context)
        self._api = Api(self._access)
        self._poller = polling.Poller(self._api)

    async def examine(self) -> str:
        user, repo = await self._api.user(), self._access.repo
        if not await self._has_branch(self._default_branch):
            raise branches.no_default(repo, self._default_branch)
        return f"GitLab at {self._access.url} shows {repo} to @{user.username}."

    async def push_url(self) -> str:
        return await self._access.push_url()

    def git_env(self, push_url: str) -> dict[str, str]:
        return self._access.git_env(push_url)

    async def create_branch(self, name: str, start: str) -> None:
        make = partial(self._api.send, Answer, "post", "repository/branches", branch=name, ref=start)
        await branches.ensure(name, self._has_branch, make)

    async def poll(self, watched: Mapping[int, Snapshot]) -> set[int]:
        return await self._poller.poll(watched)

    async def open(self, proposal: Proposal) -> Snapshot:
        found = await self._api.every(wire.MergeRequest, "merge_requests", source_branch=proposal.branch)
        # Anyone can give a fork's branch the same name.
        own = [one for one in found if not one.from_fork]
        still_open = [one for one in own if one.state not in _ENDED]
        # Someone may have merged or closed it before the daemon recorded that it was opened.
        if known := still_open or [one for one in own if one.sha == proposal.head]:
            return await self.snapshot(known[0].iid)
        made = await self._api.send(
            wire.MergeRequest,
            "post",
            "merge_requests",
            source_branch=proposal.branch,
            target_branch=proposal.target,
            title=title_line(proposal.title),
            description=inert(proposal.description),
            remove_source_branch=True,
        )
        return await self.snapshot(made.iid)

    async def snapshot(self, number: int) -> Snapshot:
        self._poller.doubt(number)
        request = await self._request(number)
        as_of = self._api.clock
        runs = pipelines.Pipelines(self._api, request)
        discussions = await self._discussions(number)
        after, tags = await runs.after_merge() if request.merged_as else (None, ())
        seen = Snapshot(
            number=number,
            url=request.web_url,
            state=_ENDED.get(request.state, "open"),
            head=request.sha,
            draft=request.draft,
            conflict=_conflict(request, self._poller.last(number)),
            pipeline=await runs.of_head(),
            title=request.title,
            branch=request.source_branch,
            target=request.target_branch,
            from_fork=request.from_fork,
            comments=notes.comments(discussions, (await self._api.user()).username),
            unresolved_discussions=notes.unresolved(discussions),
            approvers=await polling.approvers(self._api, number),
            merged_as=request.merged_as,
            target_pipeline=after,
            tag_pipelines=tags,
        )
        waits = any(one.checks is Checks.RUNNING for one in (after or seen.pipeline, *tags))
        expires = pipelines.grace_ends(request) if waits and runs.in_grace else None
        marks = polling.marks(runs.read)
        self._poller.remember(
            polling.Reading(request, seen.but(comments=()), marks, as_of, expires, stale=request.checking)
        )
        return seen

    async def reply(self, number: int, discussion: str, text: str, key: str) -> None:
        discussions = await self._discussions(number)
        written = (note for one in discussions for note in one.notes)
        if notes.posted(written, key, (await self._api.user()).username):
            return
        # The answer is still worth having if its discussion was deleted.
        where = f"discussions/{discussion}/notes" if any(d.id == discussion for d in discussions) else "notes"
        await self._api.send(Answer, "post", f"merge_requests/{number}/{where}", body=keyed(text, key))

    async def describe(self, number: int, text: str) -> None:
        old = (await self._api.get(Described, path := f"merge_requests/{number}")).description
        if (new := with_block(old, text)) != old:
            await self._api.send(Answer, "put", path, description=without_quick_actions(new))

    async def changes(self, number: int, commit: str) -> list[FileChange]:
        """Those of the newest commit: a card for any other is void."""
        diffs = await self._api.every(wire.Diff, f"merge_requests/{number}/diffs")
        return [
            FileChange(path=one.new_path, added=one.diff.count("\n+"), removed=one.diff.count("\n-"))
            for one in diffs
        ]

    async def branch_pipeline(self, branch: str) -> Pipeline:
        return await pipelines.of_branch(self._api, branch)

    async def failure_log(self, pipeline: Pipeline) -> str:
        return await jobs.failure_log(self._api, *pipelines.address(pipeline))

    async def merge(self, number: int, commit: str, message: str) -> MergeResult:
        try:
            path = f"merge_requests/{number}/merge"
            done = await self._api.send(
                wire.MergeRequest, "put", path, sha=commit, merge_commit_message=message
            )
        except Rejected as error:
            # A 401 means either a bad token or no right to merge. With a bad token, this read fails too.
            return merging.unmerged(await self._request(number), commit, error.status, error.said)
        finally:
            self._poller.doubt(number)
        return MergeResult(outcome="merged" if done.state == "merged" else "waiting")

    async def release(self, number: int) -> None:
        self._poller.forget(number)

    async def close(self) -> None:
        self._api.close()

    async def _request(self, number: int) -> wire.MergeRequest:
        if not (request := await self._api.find(wire.MergeRequest, f"merge_requests/{number}")):
            raise UsageError(f"{self._access.repo} has no merge request !{number}.")
        return request

    async def _discussions(self, number: int) -> list[wire.Discussion]:
        return await self._api.every(wire.Discussion, f"merge_requests/{number}/discussions")

    async def _has_branch(self, name: str) -> bool:
        return await self._api.find(wire.Branch, f"repository/branches/{segment(name)}") is not None


def _conflict(request: wire.MergeRequest, last: Snapshot | None) -> bool:
    """While GitLab checks again it reports no conflict, which is not to say that one has gone."""
    if request.checking and last and last.head == request.sha:
        return last.conflict
    return request.state == "opened" and request.conflict
