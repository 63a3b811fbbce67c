"""The local forge: a branch is the merge request, and the vigne's tests are its pipeline."""

import asyncio
import contextlib
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence

from pinard_core.git import signing
from pinard_core.git.checkouts import update
from pinard_core.git.checkouts.blockers import users_of
from pinard_core.git.checkouts.obstacles import Blocked
from pinard_core.git.checkouts.worktrees import Worktree, worktrees_of
from pinard_core.git.runner import Git
from pinard_core.model.errors import ConfigError, PinardError, Refused, UsageError
from pinard_core.model.forge import Checks, FileChange, MergeResult, Pipeline, Proposal, Snapshot
from pinard_core.model.names import is_commit
from pinard_core.plugins.forges.local import landing
from pinard_core.plugins.forges.local.pipelines import Pipelines
from pinard_core.plugins.forges.local.records import Candidate, Landing, RecordFolder, Request
from pinard_core.plugins.forges.local.squashes import is_squashed
from pinard_core.plugins.protocols.scm import ScmContext
from pinard_core.sandbox.environment import git_environment

# For `merge-tree --write-tree`.
_OLDEST_GIT = (2, 38)
_NO_CHECKS = Pipeline(checks=Checks.NONE)
# A branch's own runs are numbered from here, clear of any merge request's.
_BRANCH_RUNS = 10**9


class LocalForge:
    def __init__(self, context: ScmContext) -> None:
        self._vigne = context.config.vignes[context.vigne]
        self._git = Git(self._vigne.path, git_environment(context.env))
        self._requests = RecordFolder(context.folder / "requests", Request)
        self._pipelines = Pipelines(context, self._git)
        self._changed = context.changed
        self._candidates: dict[int, Candidate] = {}
        self._clearances: dict[int, landing.Clearance] = {}
        self._journal = context.folder / "update.json"
        self._lock = asyncio.Lock()
        self._git_is_new_enough = False

    async def examine(self) -> str:
        folder, branch = self._git.folder, self._vigne.default_branch
        async with self._turn():
            if not await self._tip(branch):
                raise ConfigError(f"{folder} has no branch '{branch}'. Make it, or set `default_branch`.")
        return f"It merges into {branch} in {folder}, with no server."

    async def push_url(self) -> str:
        return "" if self._vigne.workspace == "worktree" else self._git.folder.as_uri()

    def git_env(self, push_url: str) -> dict[str, str]:
        # The receiving git forgets the sender's settings: it would run hooks, and sync nothing.
        receiver = {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"remote.{push_url}.receivepack",
            "GIT_CONFIG_VALUE_0": self._git.serving("receive-pack"),
        }
        return receiver if push_url else {}

    async def create_branch(self, name: str, start: str) -> None:
        async with self._lock:
            if not await self._tip(name):
                source = start if is_commit(start) else f"refs/heads/{start}"
                await self._git("update-ref", f"refs/heads/{name}", source, "")

    async def poll(self, watched: Mapping[int, Snapshot]) -> set[int]:
        """Look at branches and checkouts, which alone change unannounced. A run's end is told at once."""
        refs = await self._git.refs("refs/heads")
        tips = {name.removeprefix("refs/heads/"): commit for name, commit in refs.items()}
        worktrees = await worktrees_of(self._git) if watched else []
        return {
            number
            for number, seen in watched.items()
            if not (known := self._candidates.get(number))
            or (known.head, known.base) != (tips.get(seen.branch), tips.get(seen.target))
            or (seen.state == "open" and await self._is_outdated(seen, worktrees))
        }

    async def reply(self, number: int, discussion: str, text: str, key: str) -> None:
        raise UsageError("A project with no `repo` has no discussions. Answer in the session's thread.")

    async def describe(self, number: int, text: str) -> None:
        """There is no description: the merge commit says the same."""

    async def reword(self, number: int, proposal: Proposal) -> tuple[str, ...]:
        async with self._lock:
            self._requests.put(self._request(number).but(title=proposal.title))
        return ()

    async def open(self, proposal: Proposal) -> Snapshot:
        async with self._turn():
            if not (head := await self._tip(proposal.branch)):
                raise PinardError(f"{self._git.folder} has no branch '{proposal.branch}' to merge.")
            numbers = self._requests.numbers()
            last = next((r for r in self._requests.newest_first() if r.branch == proposal.branch), None)
            if last and ((seen := await self._look(last)).state != "merged" or seen.head == head):
                return self._given(seen)
            number = max(numbers, default=0) + 1
            request = Request(number=number, branch=proposal.branch, target=proposal.target, head=head)
            return self._given(await self._look(self._requests.put(request.but(title=proposal.title))))

    async def snapshot(self, number: int) -> Snapshot:
        async with self._turn():
            return self._given(await self._look(self._request(number)))

    async def changes(self, number: int, commit: str) -> list[FileChange]:
        request = self._request(number)
        base = request.landing.base if request.landing else f"refs/heads/{request.target}"
        lines = await self._git.names("diff", "--numstat", "--no-renames", "-z", f"{base}...{commit}", "--")
        # A binary file has "-" for its counts.
        return [
            FileChange(path=path, added=int(added.strip("-") or 0), removed=int(removed.strip("-") or 0))
            for added, removed, path in (line.split("\t", 2) for line in lines)
        ]

    async def failure_log(self, pipeline: Pipeline) -> str:
        return self._pipelines.log(pipeline)

    async def branch_pipeline(self, branch: str) -> Pipeline:
        async with self._turn():
            if not (tip := await self._tip(branch)):
                return _NO_CHECKS
            alone = Candidate(head=tip, base=tip, tree=await self._git("rev-parse", f"{tip}^{{tree}}"))
            return await self._pipelines.ensure(_BRANCH_RUNS + zlib.crc32(branch.encode()), alone)

    async def unblock(self, number: int, pipeline: Pipeline) -> None:
        async with self._turn():
            self._pipelines.unblock(number, pipeline)

    async def rerun(self, number: int, pipeline: Pipeline) -> None:
        async with self._turn():
            self._pipelines.rerun(number, pipeline)
            await self._look(self._request(number))
        self._changed(number)

    async def merge(self, number: int, commit: str, message: str) -> MergeResult:
        # Stopped halfway, it would leave someone's checkout locked until the next look.
        return await asyncio.shield(self._merge(number, commit, message))

    async def release(self, number: int) -> None:
        async with self._lock:
            self._candidates.pop(number, None)
            self._clearances.pop(number, None)
            await self._pipelines.halt(number)
            await update.settle(self._git, self._journal)

    async def close(self) -> None:
        async with self._lock:
            await self._pipelines.close()

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        async with self._lock:
            if not self._git_is_new_enough:
                await self._git.require(_OLDEST_GIT, "A project with no `repo`")
                self._git_is_new_enough = True
            yield

    def _given(self, seen: Snapshot) -> Snapshot:
        if seen.base and (request := self._request(seen.number)).base != seen.base:
            self._requests.put(request.but(base=seen.base))
        return seen

    async def _is_outdated(self, seen: Snapshot, worktrees: Sequence[Worktree]) -> bool:
        clearance = self._clearances.get(seen.number)
        if not clearance or (clearance.candidate.base, clearance.blockers) != (seen.base, seen.blockers):
            return True
        return await clearance.has_changed(await users_of(self._git, worktrees, seen.target))

    async def _merge(self, number: int, commit: str, message: str) -> MergeResult:
        async with self._turn():
            seen = await self._look(self._request(number))
            if seen.head != commit:
                return MergeResult(outcome="moved", reason=f"The branch is now at {seen.head[:8]}.")
            if seen.state == "merged":
                return MergeResult(outcome="merged")
            try:
                return await self._land(self._request(number), message)
            except Blocked as reason:
                # The last look missed it, so the next one starts afresh.
                self._clearances.pop(number, None)
                return MergeResult(outcome="waiting", reason=str(reason))
            except update.RefMoved as reason:
                self._changed(number)
                return MergeResult(outcome="waiting", reason=str(reason))
            except Refused as refusal:
                return MergeResult(outcome="refused", reason=str(refusal))

    async def _land(self, request: Request, message: str) -> MergeResult:
        if request.state == "closed":
            raise Refused(f"The branch {request.branch} was deleted or emptied.")
        candidate = self._candidates[request.number]
        if not candidate.tree:
            raise Refused(f"The branch conflicts with {request.target}.")
        if candidate.base != request.base:
            raise update.RefMoved(f"{request.target} has just moved.")
        pipeline = await self._pipelines.ensure(request.number, candidate, same_base=True)
        if pipeline.blocked:
            return MergeResult(outcome="waiting", reason="The checks wait for a person.")
        if pipeline.checks is Checks.RUNNING:
            return MergeResult(outcome="waiting", reason=f"Testing against the latest {request.target}.")
        if not pipeline.checks.green:
            raise Refused("The tests fail on the merged result.")
        if blockers := self._clearances[request.number].blockers:
            return MergeResult(outcome="waiting", reason=" ".join(blockers))
        signed = await signing.is_wanted(self._git)
        commit = await landing.merge_commit(self._git, candidate, message, signed=signed)
        plan = Landing(base=candidate.base, commit=commit, pipeline=pipeline)
        self._requests.put(request.but(landing=plan))
        await landing.move(self._git, self._journal, request.target, plan)
        self._requests.put(request.but(landing=plan, state="merged"))
        return MergeResult(outcome="merged")

    async def _look(self, request: Request) -> Snapshot:
        await update.settle(self._git, self._journal)
        if request.state != "merged" and (now := await self._observe(request)) != request:
            request = self._requests.put(now)
        seen = Snapshot(number=request.number, state=request.state, head=request.head, pipeline=_NO_CHECKS)
        seen = seen.but(title=request.title, branch=request.branch, target=request.target)
        seen = seen.but(head_ref=f"refs/heads/{request.branch}")
        if request.state == "open":
            candidate = self._candidates[request.number]
            pipeline = await self._pipelines.ensure(request.number, candidate)
            clearance = await landing.clearance_of(
                self._git, request.target, candidate, self._clearances.get(request.number)
            )
            self._clearances[request.number] = clearance
            seen = seen.but(base=candidate.base, blockers=clearance.blockers)
            return seen.but(conflict=not candidate.tree, pipeline=pipeline)
        await self._pipelines.halt(request.number)
        if done := request.landing:
            return seen.but(pipeline=done.pipeline, merged_as=done.commit, target_pipeline=done.pipeline)
        return seen

    async def _observe(self, request: Request) -> Request:
        """The request as the repository has it now. If it is open, its candidate is brought up to date."""
        if request.landing:
            # A merge was cut short, and has since been finished or backed out.
            if await self._git.holds(await self._tip(request.target), request.landing.commit):
                return request.but(state="merged")
            request = request.but(landing=None)
        tip, base = await asyncio.gather(self._tip(request.branch), self._tip(request.target))
        if not base:
            raise PinardError(f"{self._git.folder} has no branch '{request.target}' to merge into.")
        if not tip and await self._was_renamed(request.branch):
            # An agent did that, and its worker brings the branch back when the turn ends.
            tip = request.head
        known = self._candidates.get(request.number)
        if not known or (known.head, known.base) != (tip, base):
            if not tip or await self._git.contains(base, tip):
                return await self._settled(request, tip, base)
            candidate = await landing.candidate_of(self._git, tip, base)
            if await is_squashed(self._git, candidate):
                by_hand = Landing(base=base, commit=base, pipeline=_NO_CHECKS)
                return request.but(state="merged", head=tip, landing=by_hand)
            self._candidates[request.number] = candidate
        return request.but(state="open", head=tip)

    async def _was_renamed(self, branch: str) -> bool:
        entry = f"--grep-reflog=Branch: renamed refs/heads/{branch} to "
        return bool(await self._git("log", "-g", "-1", "--format=%H", "--fixed-strings", entry, "--branches"))

    async def _settled(self, request: Request, tip: str, base: str) -> Request:
        """The branch has nothing left to merge: its work was merged by hand, or dropped."""
        if not await self._git.holds(base, request.head):
            return request.but(state="closed")
        by_hand = Landing(base=base, commit=base, pipeline=_NO_CHECKS)
        return request.but(state="merged", head=tip or request.head, landing=by_hand)

    async def _tip(self, branch: str) -> str:
        return await self._git.commit_of(f"refs/heads/{branch}")

    def _request(self, number: int) -> Request:
        if not (request := self._requests.get(number)):
            raise UsageError(f"{self._git.folder} has no merge request {number}.")
        return request
