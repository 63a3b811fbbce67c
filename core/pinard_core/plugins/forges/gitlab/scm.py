"""GitLab's merge requests."""

import asyncio
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from pinard_core.model.errors import Refused, Unavailable, UsageError
from pinard_core.model.forge import (
    Checks,
    FileChange,
    MergeResult,
    Pipeline,
    Proposal,
    ReviewState,
    Snapshot,
)
from pinard_core.plugins.forges.common import branches
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.descriptions import Described, with_block, without_quick_actions
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.common.text import inert, keyed, title_line
from pinard_core.plugins.forges.gitlab import jobs, merging, notes, pipelines, polling, rerunning, wire
from pinard_core.plugins.forges.gitlab.access import access_to
from pinard_core.plugins.forges.gitlab.api import Api
from pinard_core.plugins.protocols.scm import ScmContext

_ENDED: dict[str, ReviewState] = {"merged": "merged", "closed": "closed"}
# Up to 17.9, GitLab answers 500 to a longer page of diffs.
_DIFFS_PER_PAGE = 30
# The pauses between looks at a rebase, which GitLab does in the background.
_REBASE_SECONDS = (0.1, 0.2, 0.5, 1, 1, 2, 5, 10, 10)


class GitLabScm:
    def __init__(self, context: ScmContext) -> None:
        self._default_branch = context.config.vigne(context.vigne).default_branch
        self._access = access_to(context)
        self._api = Api(self._access)
        self._poller = polling.Poller(self._api)

    async def examine(self) -> str:
        user, repo = await self._api.user(), self._access.repo
        if not await self._api.tip(self._default_branch):
            raise branches.no_default(repo, self._default_branch)
        return f"GitLab at {self._access.url} shows {repo} to @{user.username}."

    async def push_url(self) -> str:
        return await self._access.push_url()

    def git_env(self, push_url: str) -> dict[str, str]:
        return self._access.git_env(push_url)

    async def create_branch(self, name: str, start: str) -> None:
        make = partial(self._api.send, Answer, "post", "repository/branches", branch=name, ref=start)
        await branches.ensure(name, self._api.tip, make)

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
            # Older servers apply the project's default only in the web form.
            squash=(await self._api.settings()).squash_option in ("always", "default_on"),
        )
        return await self.snapshot(made.iid)

    async def snapshot(self, number: int) -> Snapshot:
        self._poller.doubt(number)
        api, request, last = self._api, await self._request(number), self._poller.last(number)
        as_of, state = api.clock, _ENDED.get(request.state, "open")
        project, since = await api.settings(), _head_since(request, last, as_of)
        runs = pipelines.Pipelines(api, project, request, since)
        discussions = await self._discussions(number)
        after, tags = await runs.after_merge() if request.merged_as else (None, ())
        pipeline, approvals = await runs.of_head(), await polling.approvals(api, number)
        seen = Snapshot(
            number=number,
            url=request.web_url,
            state=state,
            head=request.sha,
            base=await api.tip(request.target_branch) if state == "open" else "",
            draft=request.draft,
            conflict=_conflict(request, last),
            behind=merging.behind(project, request),
            blockers=merging.blockers(request, approvals, pipeline),
            queued=merging.queued(project, request),
            method=merging.method(project, request),
            pipeline=pipeline,
            title=request.title,
            branch=request.source_branch,
            target=request.target_branch,
            from_fork=request.from_fork,
            comments=notes.comments(discussions, (await api.user()).username),
            unresolved_discussions=notes.unresolved(discussions),
            approvers=tuple(one.user.username for one in approvals.approved_by),
            objectors=await polling.objectors(api, request),
            merged_as=request.merged_as,
            target_pipeline=after,
            tag_pipelines=tags,
        )
        waits = any(one.checks is Checks.RUNNING for one in (after or pipeline, *tags))
        reading = polling.Reading(
            request=request,
            snapshot=seen.but(comments=()),
            runs=polling.marks(runs.read),
            approvals=approvals,
            counted=runs.runs,
            checks=runs.checks,
            head_since=since,
            as_of=as_of,
            expires=runs.grace_ends if waits and runs.in_grace else None,
            stale=request.checking,
        )
        self._poller.remember(reading)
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
        diffs = await self._api.every(wire.Diff, f"merge_requests/{number}/diffs", per_page=_DIFFS_PER_PAGE)
        return [
            FileChange(path=one.new_path, added=one.diff.count("\n+"), removed=one.diff.count("\n-"))
            for one in diffs
        ]

    async def branch_pipeline(self, branch: str) -> Pipeline:
        return await pipelines.of_branch(self._api, branch)

    async def failure_log(self, pipeline: Pipeline) -> str:
        if not (reading := self._poller.judged(pipeline)):
            return await jobs.failure_log(self._api, pipelines.named_by(pipeline), ())
        runs = [run for run in reading.counted if run.status == "failed"]
        checks = [check for check in reading.checks if check.status == "failed"]
        return await jobs.failure_log(self._api, runs, checks)

    async def rerun(self, number: int, pipeline: Pipeline) -> None:
        now = (await self.snapshot(number)).pipeline
        # Else it has been run again, or replaced.
        if (now.id, now.checks) == (pipeline.id, pipeline.checks) and (reading := self._poller.last(number)):
            self._poller.doubt(number)
            await rerunning.rerun(self._api, number, reading.counted, reading.checks)

    async def merge(self, number: int, commit: str, message: str) -> MergeResult:
        self._poller.doubt(number)
        project, request = await self._api.settings(), await self._request(number)
        if result := merging.held(project, request, commit):
            return result
        order = {"sha": commit, **merging.order(project, request, message)}
        try:
            # Where there is a train, the plain call would land at once, ahead of everyone on it.
            if project.merge_trains_enabled:
                await self._api.do("post", f"merge_trains/merge_requests/{number}", **order)
                return MergeResult(outcome="waiting")
            done = await self._api.send(wire.MergeRequest, "put", f"merge_requests/{number}/merge", **order)
        except Rejected as error:
            # A 401 means either a bad token or no right to merge. With a bad token, this read fails too.
            request = await self._request(number)
            shown = merging.held(project, request, commit)
            return shown or merging.unmerged(request, error.status, error.said)
        return MergeResult(outcome="merged" if done.state == "merged" else "waiting")

    async def dequeue(self, number: int) -> None:
        self._poller.doubt(number)
        if merging.queued(await self._api.settings(), await self._request(number)):
            await self._api.do("post", f"merge_requests/{number}/cancel_merge_when_pipeline_succeeds")

    async def update_branch(self, number: int, commit: str) -> None:
        self._poller.doubt(number)
        request = await self._request(number)
        # A rebase cannot name its commit, and a merge request shows a push only after a moment.
        if (request.sha if request.from_fork else await self._api.tip(request.source_branch)) != commit:
            return
        by_hand = f"Rebase it on {request.target_branch} and push, or ask the agent to."
        if not request.rebase_in_progress:
            try:
                await self._api.do("put", f"merge_requests/{number}/rebase")
            except Rejected as error:
                said = error.said.rstrip(".")
                raise Refused(f"GitLab would not rebase the branch: {said}. {by_hand}") from None
        for pause in _REBASE_SECONDS:
            await asyncio.sleep(pause)
            if not (request := await self._request(number)).rebase_in_progress:
                break
        else:
            raise Unavailable(f"GitLab is slow to rebase !{number}. Pinard keeps waiting for it.")
        if request.sha == commit and (said := request.merge_error.rstrip(".")):
            raise Refused(f"GitLab could not rebase the branch: {said}. {by_hand}")

    async def release(self, number: int) -> None:
        self._poller.forget(number)

    async def close(self) -> None:
        self._api.close()

    async def _request(self, number: int) -> wire.MergeRequest:
        query = {"include_diverged_commits_count": "true", "include_rebase_in_progress": "true"}
        if not (request := await self._api.find(wire.MergeRequest, f"merge_requests/{number}", **query)):
            raise UsageError(f"{self._access.repo} has no merge request !{number}.")
        return request

    async def _discussions(self, number: int) -> list[wire.Discussion]:
        return await self._api.every(wire.Discussion, f"merge_requests/{number}/discussions")


def _head_since(request: wire.MergeRequest, last: polling.Reading | None, now: datetime) -> datetime:
    """A head that was there before Pinard looked is at least as old as the last update."""
    if not last:
        return request.updated_at or now
    return last.head_since if last.request.sha == request.sha else now


def _conflict(request: wire.MergeRequest, last: polling.Reading | None) -> bool:
    """While GitLab checks again it reports no conflict, which is not to say that one has gone."""
    if request.checking and last and last.request.sha == request.sha:
        return last.snapshot.conflict
    return request.state == "opened" and request.conflict
