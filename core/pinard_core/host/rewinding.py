"""Moves a workspace, whose worker is stopped, to another checkpoint or to what a person hands back."""

import contextlib
from collections.abc import Collection, Mapping
from pathlib import Path

from pinard_core.git import checkpoints, saved, untracked
from pinard_core.git.checkouts import update
from pinard_core.git.checkouts.obstacles import Blocked
from pinard_core.git.checkouts.worktrees import operation_in, worktree_at, worktrees_of
from pinard_core.git.remote import Remote
from pinard_core.git.runner import Git, GitError
from pinard_core.host import handing_over, others_commits
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.forge import Leak
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session, Work
from pinard_core.model.text import Redactor
from pinard_core.model.workspaces.rewinds import (
    FILES_NAMED,
    Moved,
    Rewind,
    already_merged,
    in_a_turn,
    left_out_note,
    word_for_the_agent,
)
from pinard_core.model.workspaces.takeovers import Transfer, note_for_the_agent
from pinard_core.plugins.workspaces.checkpoints import Checkpoints
from pinard_core.system.files import write_through
from pinard_core.worker.git.branch import Branch, Mendable
from pinard_core.worker.git.work import Workspace
from pinard_core.worker.session.journal import Journal

_CHANGES = ("diff-tree", "-r", "-z", "--name-only")
_MOST_NEWS = 20
_UPDATE_FILE = "update.json"


class Plan(Record):
    """One move. It is saved before anything moves, so a repeat after a crash takes the same step."""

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
    # The files that are too large for a checkpoint, and so stay as they are.
    left_out: tuple[str, ...] = ()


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
        if not rewind.transfer:
            return await self._undo_or_redo(rewind)
        if rewind.direction == "check out":
            return await self._check_out(rewind, rewind.transfer)
        return await self._hand_back(rewind, rewind.transfer)

    async def _undo_or_redo(self, rewind: Rewind) -> Moved:
        plan = self._begun(rewind) or self._begin(await self._plan(rewind))
        await self._move(plan)
        moved = await self._moved(plan, await self._workspace.described(plan.head, plan.leaks))
        self._tell(word_for_the_agent(rewind, moved), head=plan.head)
        return moved

    async def _check_out(self, rewind: Rewind, transfer: Transfer) -> Moved:
        """Give the project's repository all of the work as one commit. The workspace stays as it is."""
        self._require_workspace()
        try:
            await Branch(self._git, self._session).require_rest()
        except Mendable as error:
            raise Refused(f"{error} Ask the agent to put that right, and try again.") from error
        present = await self._checkpoints.present(await self._checkpoints.turns(), whole=True)
        commit = await handing_over.as_one_commit(self._git, present)
        await handing_over.send_out(self._git, transfer.repository, commit)
        return self._unmoved(commit)

    async def _hand_back(self, rewind: Rewind, transfer: Transfer) -> Moved:
        """Move to what the person hands back, and push it as the end of a turn does."""
        git, workspace, memory = self._git, self._workspace, self._journal.memory
        note = note_for_the_agent(rewind.by, transfer.note)
        if not (plan := self._begun(rewind) or await self._plan_hand_back(rewind, transfer)):
            self._tell(note)
            return self._unmoved(transfer.taken)
        await self._move(plan)
        base = Branch(git, self._session).base
        changes = self._redact(await handing_over.news(git, rewind.by, plan.left, plan.to, base))
        workspace.others = await handing_over.others_after(git, memory.others, plan.left, plan.to, base)
        work = await workspace.hand_over(memory.head or plan.given, memory.cleared)
        self._tell(changes, *workspace.news, note, head=work.head, others=workspace.others)
        return await self._moved(plan, work)

    def _begun(self, rewind: Rewind) -> Plan | None:
        plan = Plan.model_validate_json(self._file.read_bytes()) if self._file.exists() else None
        return plan if plan and plan.command == rewind.command else None

    def _begin(self, plan: Plan) -> Plan:
        write_through(self._file, plan.encode())
        return plan

    def _tell(self, *words: str, **changes: object) -> None:
        """Leave the words for the agent's next message, once however often this is repeated."""
        new = dict.fromkeys(filter(None, words))
        earlier = (each for each in self._journal.memory.news if each not in new)
        self._journal.change(news=(*earlier, *new)[-_MOST_NEWS:], **changes)
        self._journal.save()

    async def _moved(self, plan: Plan, work: Work) -> Moved:
        files = await self._git.names(*_CHANGES, plan.left, plan.to)
        return Moved(
            work=work,
            commit=await self._git.commit_of(self._branch),
            kept=plan.kept,
            files=tuple(self._redact(name) for name in files[:FILES_NAMED]),
            file_count=len(files),
            left_out=self._redact(left_out_note(plan.left_out)),
        )

    def _unmoved(self, commit: str) -> Moved:
        return Moved(work=self._session.work, commit=commit, kept="", files=(), file_count=0)

    async def _move(self, plan: Plan) -> None:
        git, position = self._git, await saved.position_of(self._git, plan.to)
        # The first is a new ref, by which a repeat knows that the step was taken.
        ref, commit = next((ref, commit) for ref, commit in plan.updates.items() if commit)
        if await git.commit_of(ref) == commit:
            self._checkpoints.clear_missed()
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
        self._checkpoints.clear_missed()

    def _require_workspace(self) -> None:
        if not (self._git.folder / ".git").exists():
            raise Refused(f"{self._session.id} has no workspace at {self._session.workspace}.")

    async def _plan_hand_back(self, rewind: Rewind, transfer: Transfer) -> Plan | None:
        """Begin the move, unless the person has changed nothing. It pushes nothing itself."""
        self._require_workspace()
        turns = await self._checkpoints.turns()
        left = await self._checkpoints.present(turns, whole=True)
        if not (to := await handing_over.handed_back(self._git, self._session, transfer, left)):
            return None
        if self._session.push_url:
            # They may have merged a newer target, whose commits are nobody's work on this branch.
            with contextlib.suppress(PinardError):
                await self._remote.fetch_target()
        given, step = self._journal.memory.head or self._session.work.head, checkpoints.onto(turns, left, to)
        return self._begin(Plan(command=rewind.command, left=left, given=given, head=given, **step._asdict()))

    async def _plan(self, rewind: Rewind) -> Plan:
        session, memory = self._session, self._journal.memory
        if memory.in_hand:
            raise in_a_turn(session, rewind.direction)
        self._require_workspace()
        if operation := operation_in(worktree_at(self._git)):
            raise Blocked(operation)
        head = given = memory.head or session.work.head
        left, step, left_out = await self._step(rewind, given)
        here, there = [(await saved.position_of(self._git, each)).branch for each in (left, step.to)]
        leaks = session.work.leaks
        if here != there:
            await self._check_unmerged(there, here, given)
            head = there if await self._workspace.is_own(there) else ""
            if leaks := await self._workspace.screen(head, given, memory.cleared) if head else ():
                head = given
        plan = Plan(command=rewind.command, left=left, given=given, head=head, leaks=leaks, **step._asdict())
        return plan.but(left_out=tuple(untracked.readable(left_out)))

    async def _step(self, rewind: Rewind, given: str) -> tuple[str, checkpoints.Step, set[str]]:
        """The present state, the step away from it, and the files left out. What others pushed stays."""
        git, made = self._git, await self._checkpoints.turns()
        left = await self._checkpoints.present(made)
        turns = checkpoints.with_missed(made, self._checkpoints.missed(), left)
        move = checkpoints.back if rewind.direction == "undo" else checkpoints.forward
        if not (step := move(turns, await self._checkpoints.undone(), left)):
            raise Refused(f"{self._session.id} has nothing to {rewind.direction}.")
        tips = [*filter(None, [given]), (await saved.position_of(git, left)).branch]
        left, own, left_out = await saved.keeping_left_out(git, left, step.to)
        to = await others_commits.kept(git, self._session, own, tips, self._journal.memory.others)
        if to != own and self._session.push_url:
            tip = (await saved.position_of(git, to)).branch
            to = await others_commits.with_tip(git, to, await self._remote.signed(tip, given))
        return left, checkpoints.completed(step, made, turns, to), left_out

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
    """Finish or back out of a move that a crash cut short, before anything else reads the workspace."""
    if (git.folder / ".git").exists():
        await update.settle(git, folder / _UPDATE_FILE)
