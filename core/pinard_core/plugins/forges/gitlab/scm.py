"""GitLab's merge requests."""

import asyncio
from datetime import datetime

from pinard_core.model.errors import Refused, Unavailable, UsageError
from pinard_core.model.forge import Author, Checks, FileChange, MergeResult, Pipeline, Proposal, Snapshot
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.authors import Profile, matches, no_reply_domain
from pinard_core.plugins.forges.common.failures import Rejected, unless_rejected
from pinard_core.plugins.forges.common.scm import MERGED, WAITING, ServerScm
from pinard_core.plugins.forges.common.text import keyed, without_quick_actions
from pinard_core.plugins.forges.gitlab import merging, notes, pipelines, polling, wire
from pinard_core.plugins.forges.gitlab.api import Api
from pinard_core.plugins.forges.gitlab.feed import CommentFeed
from pinard_core.plugins.protocols.scm import ScmContext

# Up to 17.9, GitLab answers 500 to a longer page of diffs.
_DIFFS_PER_PAGE = 30
# The pauses between looks at a rebase, which GitLab does in the background.
_REBASE_SECONDS = (0.1, 0.2, 0.5, 1, 1, 2, 5, 10, 10)


class _PushRule(Answer):
    author_email_regex: str = ""


class GitLabScm(CommentFeed, ServerScm):
    _requests = "merge_requests"

    def __init__(self, context: ScmContext) -> None:
        self._api: Api = Api(context)
        self._poller: polling.Poller = polling.Poller(self._api)

    async def snapshot(self, number: int) -> Snapshot:
        self._poller.mark_stale(number)
        api, request, last = self._api, await self._request(number), self._poller.readings.get(number)
        as_of, project = api.clock, await api.settings()
        since = _head_since(request, last, as_of)
        runs = pipelines.Pipelines(api, project, request, since)
        discussions = await self._discussions(number)
        after, tags = await runs.after_merge() if request.merged_as else (None, ())
        pipeline, approvals = await runs.of_head(), await polling.approvals(api, number)
        seen = request.snapshot(pipeline).but(
            base=await api.tip(request.target) if request.review_state == "open" else "",
            conflict=_conflict(request, last),
            behind=merging.behind(project, request),
            blockers=merging.blockers(request, approvals, pipeline),
            queued=merging.queued(project, request),
            method=merging.method(project, request),
            comments=notes.comments(discussions, await api.account()),
            unresolved_discussions=notes.unresolved(discussions),
            approvers=tuple(one.user.login for one in approvals.approved_by),
            objectors=await polling.objectors(api, request),
            target_pipeline=after,
            tag_pipelines=tags,
        )
        reading = polling.Reading(
            request=request,
            snapshot=seen.but(comments=()),
            runs=polling.marks(runs.read),
            approvals=approvals,
            counted=runs.runs,
            checks=runs.checks,
            head_since=since,
            as_of=as_of,
            stale=request.checking,
        )
        reading.expires = runs.grace_ends if reading.running and runs.in_grace else None
        self._poller.remember(reading)
        return seen

    async def overview(self, number: int) -> Snapshot:
        return (await self._request(number)).snapshot(Pipeline(checks=Checks.RUNNING))

    async def reply(self, number: int, discussion: str, text: str, key: str) -> None:
        discussions, account = await self._discussions(number), await self._api.account()
        if any(note.posted_for(key, account) for one in discussions for note in one.notes):
            return
        # The answer is still worth having if its discussion was deleted.
        where = f"discussions/{discussion}/notes" if any(d.id == discussion for d in discussions) else "notes"
        await self._api.send(Answer, "POST", f"merge_requests/{number}/{where}", body=keyed(text, key))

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
            return await pipelines.failure_log(self._api, pipelines.named_by(pipeline), ())
        runs = [run for run in reading.counted if run.status == "failed"]
        checks = [check for check in reading.checks if check.status == "failed"]
        return await pipelines.failure_log(self._api, runs, checks)

    async def rerun(self, number: int, pipeline: Pipeline) -> None:
        now, reading = (await self.snapshot(number)).pipeline, self._poller.readings.get(number)
        # Else it has been run again, or replaced.
        if reading and (now.id, now.checks) == (pipeline.id, pipeline.checks):
            self._poller.mark_stale(number)
            await pipelines.rerun(self._api, number, reading.counted, reading.checks)

    async def merge(self, number: int, commit: str, message: str) -> MergeResult:
        self._poller.mark_stale(number)
        project, request = await self._api.settings(), await self._request(number)
        if result := merging.held(project, request, commit):
            return result
        order = {"sha": commit, **merging.merge_body(project, request, message)}
        try:
            # Where there is a train, the plain call would land at once, ahead of everyone on it.
            if project.merge_trains_enabled:
                await self._api.request("POST", f"merge_trains/merge_requests/{number}", body=order)
                return WAITING
            done = await self._api.send(wire.MergeRequest, "PUT", f"merge_requests/{number}/merge", **order)
        except Rejected as error:
            # A 401 means either a bad token or no right to merge. With a bad token, this read fails too.
            request = await self._request(number)
            shown = merging.held(project, request, commit)
            return shown or merging.unmerged(request, error.status, error.said)
        return MERGED if done.state == "merged" else WAITING

    async def dequeue(self, number: int) -> None:
        self._poller.mark_stale(number)
        if merging.queued(await self._api.settings(), await self._request(number)):
            path = f"merge_requests/{number}/cancel_merge_when_pipeline_succeeds"
            await self._api.request("POST", path, body={})

    async def update_branch(self, number: int, commit: str) -> None:
        self._poller.mark_stale(number)
        request = await self._request(number)
        # A rebase cannot name its commit, and a merge request shows a push only after a moment.
        if (request.sha if request.from_fork else await self._api.tip(request.branch)) != commit:
            return
        by_hand = f"Rebase it on {request.target} and push, or ask the agent to."
        if not request.rebase_in_progress:
            try:
                await self._api.request("PUT", f"merge_requests/{number}/rebase", body={})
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

    async def _edit(self, number: int, description: str, **others: str) -> None:
        text = without_quick_actions(description)
        await self._api.send(Answer, "PUT", f"merge_requests/{number}", description=text, **others)

    async def _find_author(self, account: str) -> Author | None:
        api = self._api
        if not (users := await api.page(Profile, "/users", username=account)):
            return None
        email = f"{users[0].id}-{users[0].login}@{no_reply_domain(api.access.url)}"
        # Push rules take a paid plan and the Maintainer role to read. A project with none answers null.
        with unless_rejected(403, 404):
            reply = await api.request("GET", "push_rule")
            if reply.body.strip() != b"null" and not matches(
                api.parse(_PushRule, reply).author_email_regex, email
            ):
                return None
        return users[0].author(email)

    async def _find_branch(self, name: str) -> str:
        return await self._api.tip(name)

    async def _make_branch(self, name: str, start: str) -> None:
        await self._api.send(Answer, "POST", "repository/branches", branch=name, ref=start)

    async def _candidates(self, proposal: Proposal) -> list[wire.MergeRequest]:
        return await self._api.every(wire.MergeRequest, "merge_requests", source_branch=proposal.branch)

    async def _create(self, proposal: Proposal, title: str, body: str) -> int:
        fields = {
            "source_branch": proposal.branch,
            "target_branch": proposal.target,
            "title": title,
            "description": body,
            "remove_source_branch": True,
            # Older servers apply the project's default only in the web form.
            "squash": (await self._api.settings()).squash_option in ("always", "default_on"),
        }
        return (await self._api.send(wire.MergeRequest, "POST", "merge_requests", **fields)).number

    async def _request(self, number: int) -> wire.MergeRequest:
        query = {"include_diverged_commits_count": "true", "include_rebase_in_progress": "true"}
        if not (request := await self._api.find(wire.MergeRequest, f"merge_requests/{number}", **query)):
            raise UsageError(f"{self._api.access.repo} has no merge request !{number}.")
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
