"""Moves a workspace, whose worker is stopped, to another of its checkpoints."""

from collections.abc import Collection, Mapping
from pathlib import Path

from pinard_core.git import checkpoints, saved
from pinard_core.git.checkouts import update
from pinard_core.git.checkouts.obstacles import Blocked
from pinard_core.git.checkouts.worktrees import operation_in, worktree_at, worktrees_of
from pinard_core.git.remote import Remote
from pinard_core.git.runner import Git, GitError
from pinard_core.host import others_commits
from pinard_core.model.errors import Refused
from pinard_core.model.forge import Leak
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session
from pinard_core.model.text import Redactor
from pinard_core.model.workspaces.rewinds import (
    FILES_NAMED,
    Moved,
    Rewind,
    already_merged,
    in_a_turn,
    word_for_the_agent,
)
from pinard_core.plugins.workspaces.checkpoints import Checkpoints
from pinard_core.system.files import write_through
from pinard_core.worker.git.work import Workspace
from pinard_core.worker.session.journal import Journal

_CHANGES = ("diff-tree", "-r", "-z", "--name-only")
_MOST_NEWS = 20
_UPDATE_FILE = "update.json"


class Plan(Record):
    """One undo or redo. It is saved before anything moves, so a repeat after a crash takes the same step."""

    command: str
    left: str
    to: str
    kept: str
    updates: checkpoints.Updates
    # What the forge had been given, and what it is to have.
    given: str
    head: str
    # Why the forge is not to have the branch as it will be.
    leaks: tuple[Leak, ...] = ()


class Rewinder:
    def __init__(
        self, session: Session, folder: Path, git: Git, forge_env: Mapping[str, str], secrets: Collection[str]
    ) -> None:
        self._session = session
        self._git = git
        self._redact = Redactor(secrets)
        self._file = folder / "rewind.json"
        self._folder = folder
        self._branch = f"refs/heads/{session.local_branch}"
        self._journal = Journal(folder)
        self._checkpoints = Checkpoints(git, session)
        self._remote = Remote(session, git, forge_env)
        self._workspace = Workspace(session, git, dict(forge_env), secrets)

    async def carry_out(self, rewind: Rewind) -> Moved:
        self._journal.load()
        await settle_undo(self._folder, self._git)
        plan = Plan.model_validate_json(self._file.read_bytes()) if self._file.exists() else None
        if not plan or plan.command != rewind.command:
            plan = await self._plan(rewind)
            write_through(self._file, plan.encode())
        position = await saved.position_of(self._git, plan.to)
        await self._move(plan, position)
        self._checkpoints.clear_missed()
        files = await self._git.names(*_CHANGES, plan.left, plan.to)
        moved = Moved(
            work=await self._workspace.described(plan.head, plan.leaks),
            commit=position.branch,
            kept=plan.kept,
            files=tuple(self._redact(name) for name in files[:FILES_NAMED]),
            file_count=len(files),
        )
        news, told = self._journal.memory.news, word_for_the_agent(rewind, moved)
        self._journal.change(head=plan.head, news=news if told in news[-1:] else (*news, told)[-_MOST_NEWS:])
        self._journal.save()
        return moved

    async def _move(self, plan: Plan, position: saved.Position) -> None:
        git = self._git
        # The first is a new ref, by which a repeat knows that the step was taken.
        ref, commit = next((ref, commit) for ref, commit in plan.updates.items() if commit)
        if await git.commit_of(ref) == commit:
            return
        others = [each for each in await worktrees_of(git) if each.git_folder != worktree_at(git).git_folder]
        for other in others:
            if other.uses(self._branch) and await git.commit_of(self._branch) != position.branch:
                raise Blocked(
                    operation_in(other)
                    or f"{other.folder} has {self._session.local_branch} checked out too. Switch it first."
                )
        returns = position.on == self._branch or (
            position.on
            and not any(other.uses(position.on) for other in others)
            and await git.commit_of(position.on) == position.head
        )
        then = {name: to for name, to in plan.updates.items() if name != ref} | {
            self._branch: position.branch
        }
        step = update.Update(
            reason="pinard: checkpoint",
            folders=(Path(),),
            old=plan.left,
            new=plan.to,
            staged=f"{plan.to}^2",
            conflicts=position.conflicts,
            merging=position.merging,
            ref=ref,
            was="",
            to=commit,
            then=then,
            head=position.on if returns else position.head,
        )

        async def push() -> None:
            if self._session.push_url and plan.head != plan.given:
                await self._push(position.branch, plan.given)

        await update.apply(git, self._folder / _UPDATE_FILE, step, push)

    async def _plan(self, rewind: Rewind) -> Plan:
        session, memory = self._session, self._journal.memory
        if memory.in_hand:
            raise in_a_turn(session, rewind.direction)
        if not (self._git.folder / ".git").exists():
            raise Refused(f"{session.id} has no workspace at {session.workspace}.")
        if operation := operation_in(worktree_at(self._git)):
            raise Blocked(operation)
        head = given = memory.head or session.work.head
        left, step = await self._step(rewind, given)
        here, there = [(await saved.position_of(self._git, each)).branch for each in (left, step.to)]
        leaks = session.work.leaks
        if here != there:
            await self._check_unmerged(there, here, given)
            head = there if await self._workspace.is_own(there) else ""
            if leaks := await self._workspace.screen(head, given, memory.cleared) if head else ():
                head = given
        return Plan(command=rewind.command, left=left, given=given, head=head, leaks=leaks, **step._asdict())

    async def _step(self, rewind: Rewind, given: str) -> tuple[str, checkpoints.Step]:
        """The present state, and the step away from it. What others have pushed stays."""
        git, made = self._git, await self._checkpoints.turns()
        left = await self._checkpoints.present(made)
        turns = checkpoints.with_missed(made, self._checkpoints.missed(), left)
        move = checkpoints.back if rewind.direction == "undo" else checkpoints.forward
        if not (step := move(turns, await self._checkpoints.undone(), left)):
            raise Refused(f"{self._session.id} has nothing to {rewind.direction}.")
        tips = [*filter(None, [given]), (await saved.position_of(git, left)).branch]
        to = await others_commits.kept(git, self._session, step.to, tips, self._journal.memory.others)
        if to != step.to and self._session.push_url:
            tip = (await saved.position_of(git, to)).branch
            to = await others_commits.with_tip(git, to, await self._remote.signed(tip, given))
        return left, checkpoints.completed(step, made, turns, to)

    async def _check_unmerged(self, there: str, here: str, given: str) -> None:
        git, session, request = self._git, self._session, self._session.merge_request
        if session.push_url:
            await self._remote.fetch_target()
        # A squash leaves no trace of these commits in the target, and a fresh merge none in the record.
        merged = [request.seen.head] if request and request.seen.state == "merged" else []
        merged += [
            commit for commit in (here, given) if commit and await git.contains(session.target_ref, commit)
        ]
        for commit in session.merged_heads:
            if await git.commit_of(commit) and await git.contains(here, commit):
                merged.append(commit)
        for commit in merged:
            if not (await git.commit_of(commit) and await git.contains(there, commit)):
                raise already_merged(session)

    async def _push(self, commit: str, given: str) -> None:
        # An undo to the start leaves the branch on the forge, with no commit of its own.
        if not given and (tip := await self._remote.fetch_branch()):
            given = "" if await self._workspace.is_own(tip) else tip
        try:
            await self._remote.push(commit, lease=given)
        except GitError as error:
            if "stale info" in error.words:
                raise Refused(
                    f"{self._session.branch} has changed on the forge since, by a push or an update, so "
                    "it was left as it is. Ask the agent to take its change back."
                ) from error
            raise


async def settle_undo(folder: Path, git: Git) -> None:
    """Finish or back out of an undo that a crash cut short, before anything else reads the workspace."""
    if (git.folder / ".git").exists():
        await update.settle(git, folder / _UPDATE_FILE)
