"""GitHub's pull requests."""

from collections.abc import Mapping

from pinard_core.model.errors import UsageError
from pinard_core.model.forge import FileChange, MergeResult, Pipeline, Proposal, Snapshot
from pinard_core.model.names import is_commit
from pinard_core.plugins.forge import branches, pulls
from pinard_core.plugins.forge.access import segment
from pinard_core.plugins.forge.answer import Answer
from pinard_core.plugins.forge.failures import Rejected
from pinard_core.plugins.forge.text import inert, keyed
from pinard_core.plugins.github import checks, conversation, jobs, merging, polling, wire
from pinard_core.plugins.github.api import Api
from pinard_core.plugins.scm import ScmContext


class GitHubScm:
    def __init__(self, context: ScmContext) -> None:
        self._default_branch = context.config.vigne(context.vigne).default_branch
        self._api = Api(context)
        self._access = self._api.access
        self._checker = checks.Checker(self._api)
        self._poller = polling.Poller(self._api, self._checker)

    async def examine(self) -> str:
        account, repo, branch = await self._api.account(), self._access.repo, self._default_branch
        if not (tip := await self._api.tip(branch)):
            raise branches.no_default(repo, branch)
        # A token may see the code and not the checks.
        await checks.reports(self._api, tip)
        queue = f" {merging.QUEUE.format(target=branch)}" if merging.queued(await self._rules(branch)) else ""
        return f"GitHub at {self._access.url} shows {repo} to @{account}.{queue}"

    async def push_url(self) -> str:
        return await self._access.push_url()

    def git_env(self, push_url: str) -> dict[str, str]:
        return self._access.git_env(push_url)

    async def create_branch(self, name: str, start: str) -> None:
        async def make() -> None:
            if not (commit := start if is_commit(start) else await self._api.tip(start)):
                raise UsageError(f"{self._access.repo} has no branch '{start}' to make '{name}' from.")
            await self._api.send(Answer, "POST", "git/refs", ref=f"refs/heads/{name}", sha=commit)

        await branches.ensure(name, self._api.tip, make)

    async def poll(self, watched: Mapping[int, Snapshot]) -> set[int]:
        return await self._poller.poll(watched)

    async def open(self, proposal: Proposal) -> Snapshot:
        api = self._api
        # The owner as GitHub names it today, since the filter does not follow a rename.
        owner = (await api.get(wire.Repository, "")).owner.login
        found = await api.every(wire.Pull, "pulls", state="all", head=f"{owner}:{proposal.branch}")
        own = [one for one in found if one.head.ref == proposal.branch and not one.from_fork]
        still_open = [one for one in own if one.state == "open"]
        # Someone may have merged or closed it before the daemon recorded that it was opened.
        if known := still_open or [one for one in own if one.head.sha == proposal.head]:
            return await self.snapshot(known[0].number)
        return await self.snapshot(await pulls.create(api, proposal))

    async def snapshot(self, number: int) -> Snapshot:
        api, last = self._api, self._poller.last(number)
        self._poller.doubt(number)
        # The tip comes first: a push to the target after it is then sure to be noticed.
        tip = await api.tip(last.pull.base.ref) if last and last.pull.state == "open" else ""
        pull = await self._pull(number)
        as_of = api.clock
        results = await self._checker.results(pull)
        general = await api.every(wire.Comment, f"issues/{number}/comments")
        reviews = await api.every(wire.Review, f"pulls/{number}/reviews")
        on_lines = await api.every(wire.Comment, f"pulls/{number}/comments")
        threads = await polling.threads(api, number) if on_lines else []
        # While GitHub checks again it reports no conflict, which is not to say that one has gone.
        unsure = pull.checking and last and last.pull.head.sha == pull.head.sha
        seen = Snapshot(
            number=number,
            url=pull.html_url,
            state="merged" if pull.merged_at else "open" if pull.state == "open" else "closed",
            head=pull.head.sha,
            draft=pull.draft,
            conflict=last.conflict if last and unsure else pull.conflict,
            pipeline=results.head,
            title=pull.title,
            branch=pull.head.ref,
            target=pull.base.ref,
            from_fork=pull.from_fork,
            comments=conversation.comments(general, reviews, on_lines, threads, await api.account()),
            unresolved_discussions=sum(not thread.resolved for thread in threads),
            approvers=conversation.approvers(reviews, pull.head.sha),
            objectors=conversation.objectors(reviews),
            merged_as=pull.merged_as,
            target_pipeline=results.target,
            tag_pipelines=results.tags,
        )
        self._poller.remember(polling.Reading(pull, seen.conflict, tip, results, threads, as_of))
        return seen

    async def reply(self, number: int, discussion: str, text: str, key: str) -> None:
        api, general = self._api, f"issues/{number}/comments"
        on_lines = await api.every(wire.Comment, f"pulls/{number}/comments")
        if conversation.posted(on_lines + await api.every(wire.Comment, general), key, await api.account()):
            return
        first = next((one for one in on_lines if conversation.thread_of(one) == discussion), None)
        # The answer is still worth having if its thread was deleted.
        path = f"pulls/{number}/comments/{first.id}/replies" if first else general
        await api.send(Answer, "POST", path, body=keyed(text, key))

    async def describe(self, number: int, text: str) -> None:
        await pulls.describe(self._api, number, text)

    async def changes(self, number: int, commit: str) -> list[FileChange]:
        return await pulls.changes(self._api, number)

    async def branch_pipeline(self, branch: str) -> Pipeline:
        return await checks.of_branch(self._api, branch)

    async def failure_log(self, pipeline: Pipeline) -> str:
        return await jobs.failure_log(self._api, pipeline)

    async def merge(self, number: int, commit: str, message: str) -> MergeResult:
        try:
            pull = await self._pull(number)
            result = merging.settled(pull, commit) or await self._merge(pull, commit, message)
        finally:
            self._poller.doubt(number)
        if result.outcome == "waiting":
            self._poller.again(number)
        return result

    async def release(self, number: int) -> None:
        self._poller.forget(number)
        self._checker.forget(number)

    async def close(self) -> None:
        await self._api.close()

    async def _merge(self, pull: wire.Pull, commit: str, message: str) -> MergeResult:
        rules = await self._rules(pull.base.ref)
        # Asked first, because an account that may bypass the rules would jump the queue.
        if merging.queued(rules):
            return merging.refusal(merging.QUEUE, pull)
        title, _, rest = inert(message).partition("\n")
        for method in merging.methods(await self._api.get(wire.Repository, ""), rules):
            try:
                done = await self._api.send(
                    wire.Merge,
                    "PUT",
                    f"pulls/{pull.number}/merge",
                    sha=commit,
                    merge_method=method,
                    commit_title=title,
                    commit_message=rest.strip(),
                )
                return MergeResult(outcome="merged" if done.merged else "waiting")
            except Rejected as error:
                # Classic branch protection also bars methods, and only an admin may read it.
                if not merging.wrong_method(error.status, error.said):
                    return merging.unmerged(await self._pull(pull.number), commit, error.status, error.said)
        return merging.refusal(merging.NO_METHOD, pull)

    async def _rules(self, branch: str) -> list[wire.Rule]:
        try:
            return await self._api.every(wire.Rule, f"rules/branches/{segment(branch)}")
        except Rejected as error:
            # Private repositories on the free plan have no rulesets, nor do old servers.
            if error.status not in (403, 404):
                raise
            return []

    async def _pull(self, number: int) -> wire.Pull:
        if not (pull := await self._api.find(wire.Pull, f"pulls/{number}")):
            raise UsageError(f"{self._access.repo} has no pull request #{number}.")
        return pull
