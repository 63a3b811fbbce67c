"""GitHub's pull requests."""

import re

from pinard_core.model.errors import UsageError
from pinard_core.model.forge import Author, Checks, MergeResult, Pipeline, Proposal, Snapshot
from pinard_core.model.names import is_commit
from pinard_core.plugins.forges.common.access import same_server, segment
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.authors import Profile, matches, no_reply_domain
from pinard_core.plugins.forges.common.scm import WAITING, ServerScm
from pinard_core.plugins.forges.common.text import keyed
from pinard_core.plugins.forges.github import checks, conversation, jobs, merging, polling, rules, wire
from pinard_core.plugins.forges.github.api import Api
from pinard_core.plugins.forges.github.feed import CommentFeed
from pinard_core.plugins.protocols.scm import ScmContext

# A ruleset's operators, as regular expressions.
_OPERATORS = {"starts_with": "^{}", "ends_with": "{}$", "contains": "{}"}


def _admits(rule: wire.RuleParameters, email: str) -> bool:
    form = _OPERATORS.get(rule.operator)
    return matches(form.format(re.escape(rule.pattern)) if form else rule.pattern, email) != rule.negate


class GitHubScm(CommentFeed, ServerScm):
    def __init__(self, context: ScmContext) -> None:
        self._api: Api = Api(context)
        self._checker = checks.Checker(self._api)
        self._poller: polling.Poller = polling.Poller(self._api, self._checker)

    async def examine(self) -> str:
        api = self._api
        if api.app:
            await api.app.require_permissions()
        words = await super().examine()
        if api.app:
            words += f" To hand it an issue, add the label {await api.app.slug()}."
        if unread := (await checks.reports(api, await api.tip(api.access.vigne.default_branch))).unread:
            words += f" It may not read {' or '.join(unread)}, so every merge takes a click."
        return words

    def expires(self, push_url: str) -> bool:
        return bool(self._api.app) and same_server(push_url, self._api.access.url)

    async def renew(self) -> None:
        if self._api.app:
            await self._api.app.renew()

    async def snapshot(self, number: int) -> Snapshot:
        api, last = self._api, self._poller.readings.get(number)
        self._poller.mark_stale(number)
        # The tip comes first: a push to the target after it is then sure to be noticed.
        tip = await api.tip(last.pull.target) if last and last.pull.state == "open" else ""
        pull = await api.pull(number)
        as_of, checking, is_open = api.clock, pull.checking, pull.state == "open"
        alike = last and (last.pull.sha, last.pull.target) == (pull.sha, pull.target)
        if last and alike and checking:
            # While GitHub checks again it reports no conflict or block, though one may still stand.
            pull = pull.but(mergeable=last.pull.mergeable, mergeable_state=last.pull.mergeable_state)
        late = is_open and not (tip and last and last.pull.target == pull.target)
        tip = await api.tip(pull.target) if late else tip
        demands = await api.rules(pull.target) if is_open else rules.Rules()
        results = await self._checker.results(pull, demands)
        general = await api.every(wire.Comment, f"issues/{number}/comments")
        reviews = await api.every(wire.Review, f"pulls/{number}/reviews")
        on_lines = await api.every(wire.Comment, f"pulls/{number}/comments")
        threads = await polling.threads(api, number) if on_lines else []
        plan = await self._plan(pull, demands, threads, results.head) if is_open else merging.MergePlan()
        if plan.queue and not plan.queued and (await api.pull(number)).merged_at:
            # It left the queue by merging, since the first look.
            return await self.snapshot(number)
        seen = pull.snapshot(results.head).but(
            base=tip if is_open else "",
            conflict=pull.conflict,
            behind=pull.behind and not plan.queued,
            blockers=plan.blockers,
            queued=plan.queued,
            method=plan.name,
            comments=conversation.comments(general, reviews, on_lines, threads, await api.account()),
            unresolved_discussions=sum(not thread.resolved for thread in threads),
            approvers=conversation.approvers(reviews, pull.sha),
            objectors=conversation.objectors(reviews),
            target_pipeline=results.target,
            tag_pipelines=results.tags,
        )
        reading = polling.Reading(
            seen.but(comments=()), checking or late, pull, demands, results, threads, as_of
        )
        self._poller.remember(reading)
        return seen

    async def overview(self, number: int) -> Snapshot:
        return (await self._api.pull(number)).snapshot(Pipeline(checks=Checks.RUNNING))

    async def reply(self, number: int, discussion: str, text: str, key: str) -> None:
        api, general = self._api, f"issues/{number}/comments"
        on_lines = await api.every(wire.Comment, f"pulls/{number}/comments")
        written, account = on_lines + await api.every(wire.Comment, general), await api.account()
        if any(one.posted_for(key, account) for one in written):
            return
        first = next((one for one in on_lines if conversation.thread_of(one) == discussion), None)
        # The answer is still worth having if its thread was deleted.
        path = f"pulls/{number}/comments/{first.id}/replies" if first else general
        await api.send(Answer, "POST", path, body=keyed(text, key))

    async def branch_pipeline(self, branch: str) -> Pipeline:
        return await checks.of_branch(self._api, branch)

    async def failure_log(self, pipeline: Pipeline) -> str:
        return await jobs.failure_log(self._api, pipeline)

    async def merge(self, number: int, commit: str, message: str) -> MergeResult:
        try:
            pull = await self._api.pull(number)
            result = merging.settled(pull, commit) or await self._merge(pull, message)
        finally:
            self._poller.mark_stale(number)
        if result.outcome == "waiting":
            self._poller.again(number)
        return result

    async def rerun(self, number: int, pipeline: Pipeline) -> None:
        self._poller.again(number)
        await jobs.rerun(self._api, pipeline)

    async def update_branch(self, number: int, commit: str) -> None:
        await merging.update_branch(self._api, number, commit)
        self._poller.again(number)

    async def dequeue(self, number: int) -> None:
        await merging.dequeue(self._api, number)
        self._poller.again(number)

    async def _find_author(self, account: str) -> Author | None:
        api = self._api
        if not (user := await api.find(Profile, f"/users/{segment(account)}")) or not user.id:
            return None
        email = f"{user.id}+{user.login}@{no_reply_domain(api.access.url)}"
        demands = (await api.rules(api.access.vigne.default_branch)).rules
        patterns = (rule.parameters for rule in demands if rule.type == "commit_author_email_pattern")
        return user.author(email) if all(_admits(rule, email) for rule in patterns) else None

    async def _find_branch(self, name: str) -> str:
        return await self._api.tip(name)

    async def _make_branch(self, name: str, start: str) -> None:
        if not (commit := start if is_commit(start) else await self._api.tip(start)):
            raise UsageError(f"{self._api.access.repo} has no branch '{start}' to make '{name}' from.")
        await self._api.send(Answer, "POST", "git/refs", ref=f"refs/heads/{name}", sha=commit)

    async def _candidates(self, proposal: Proposal) -> list[wire.Pull]:
        # The owner as GitHub names it today, since the filter does not follow a rename.
        owner = (await self._api.get(wire.Repository, "")).owner.login
        return await self._api.every(wire.Pull, "pulls", state="all", head=f"{owner}:{proposal.branch}")

    async def _merge(self, pull: wire.Pull, message: str) -> MergeResult:
        """The rules are read again, since the snapshot that led here may be old."""
        api, last = self._api, self._poller.readings.get(pull.number)
        # The threads and checks only put words to a block, so the last reading of them will do.
        threads = last.threads if last else []
        pipeline = last.results.head if last else Pipeline(checks=Checks.RUNNING)
        plan = await self._plan(pull, await api.rules(pull.target), threads, pipeline)
        # Last, so that GitHub's own word is as new as can be.
        now = await api.pull(pull.number)
        if now.target != pull.target:
            return WAITING
        return merging.settled(now, pull.sha) or await merging.merge(api, now, plan, message)

    async def _plan(
        self, pull: wire.Pull, demands: rules.Rules, threads: list[wire.Thread], pipeline: Pipeline
    ) -> merging.MergePlan:
        state = await self._api.merge_state(pull.number)
        methods = rules.methods(await self._api.get(wire.Repository, ""), demands, state)
        queue, unresolved = rules.has_queue(demands, state), sum(not one.resolved for one in threads)
        blockers = rules.blockers(pull, demands, state, unresolved, pipeline)
        if not (methods or queue):
            blockers += (rules.NO_METHOD.format(target=pull.target),)
        return merging.MergePlan(queue, state.queued, tuple(methods), () if state.queued else blockers)
