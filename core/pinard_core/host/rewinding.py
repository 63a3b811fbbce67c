"""Moves a workspace, whose worker is stopped, to another of its checkpoints."""

from collections.abc import Collection, Mapping
from pathlib import Path

from pinard_core.files import write_through
from pinard_core.git import Git, GitError
from pinard_core.model import checkpoints, undo
from pinard_core.model.errors import Refused
from pinard_core.model.forge import Leak
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session
from pinard_core.model.text import Redactor, clip
from pinard_core.model.undo import Moved, Rewind
from pinard_core.plugins.workspaces import saved
from pinard_core.plugins.workspaces.checkpoints import Checkpoints
from pinard_core.remote import Remote
from pinard_core.worker.journal import Journal
from pinard_core.worker.work import Workspace

_CHANGES = ("diff-tree", "-r", "-z", "--name-only")
_MOST_NEWS = 20


class Plan(Record):
    """Saved before anything moves, so that a repeat after a crash takes the same step and no other."""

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
        self._journal = Journal(folder)
        self._checkpoints = Checkpoints(git, session)
        self._remote = Remote(session, git, forge_env)
        self._workspace = Workspace(session, git, dict(forge_env), secrets)

    async def carry_out(self, rewind: Rewind) -> Moved:
        self._journal.load()
        plan = Plan.model_validate_json(self._file.read_bytes()) if self._file.exists() else None
        if not plan or plan.command != rewind.command:
            plan = await self._plan(rewind)
            write_through(self._file, plan.encode())
        position = await saved.position_of(self._git, plan.to)
        # The forge goes first: it alone can still refuse.
        if self._session.push_url and plan.head != plan.given:
            await self._push(position.branch, plan.given)
        await self._checkpoints.update(plan.updates)
        await saved.replace(self._git, plan.left, plan.to, f"refs/heads/{self._session.local_branch}")
        files = await self._git.names(*_CHANGES, plan.left, plan.to)
        moved = Moved(
            work=await self._workspace.described(plan.head, plan.leaks),
            commit=position.branch,
            kept=plan.kept,
            files=tuple(self._redact(name) for name in files[: undo.FILES_NAMED]),
            file_count=len(files),
        )
        news, told = self._journal.memory.news, undo.news(rewind, moved)
        self._journal.change(head=plan.head, news=news if told in news[-1:] else (*news, told)[-_MOST_NEWS:])
        self._journal.save()
        return moved

    async def _plan(self, rewind: Rewind) -> Plan:
        session, memory = self._session, self._journal.memory
        if memory.in_hand:
            raise undo.in_a_turn(session, rewind.direction)
        if not (self._git.folder / ".git").exists():
            raise Refused(f"{session.id} has no workspace at {session.workspace}.")
        turns, undone = await self._checkpoints.turns(), await self._checkpoints.undone()
        left = await self._checkpoints.present(turns)
        move = checkpoints.back if rewind.direction == "undo" else checkpoints.forward
        if not (step := move(turns, undone, left)):
            raise Refused(f"{session.id} has nothing to {rewind.direction}.")
        await self._check_files(left, step.to)
        here, there = [(await saved.position_of(self._git, each)).branch for each in (left, step.to)]
        head = given = memory.head or session.work.head
        leaks = session.work.leaks
        if here != there:
            await self._check_unmerged(there, here, given)
            head = there if await self._workspace.is_own(there) else ""
            if leaks := await self._workspace.screen(head, given, memory.cleared) if head else ():
                head = given
        return Plan(command=rewind.command, left=left, given=given, head=head, leaks=leaks, **step._asdict())

    async def _check_files(self, left: str, to: str) -> None:
        """Refuse to overwrite what a checkpoint cannot hold."""
        git = self._git
        entry = Path(await git("rev-parse", "--absolute-git-dir"))
        if any(entry.glob("rebase-*")):
            raise Refused("The workspace is in the middle of a rebase. Have the agent finish or abort it.")
        if (entry / "index.lock").exists():
            raise Refused(f"Another git is at work, or left {entry / 'index.lock'} behind. If so, delete it.")
        added = await git.names(*_CHANGES, "--diff-filter=A", left, to)
        ignored = await git.names(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
        names = [
            name
            for name in added
            if (git.folder / name).is_file()
            or any(other.startswith(f"{name}/") or name.startswith(f"{other}/") for other in ignored)
        ]
        if names:
            raise Refused(f"Ignored files are in the way: {clip(', '.join(names), 1000)}. Move them first.")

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
                raise undo.merged(session)

    async def _push(self, commit: str, given: str) -> None:
        try:
            await self._remote.push(commit, lease=given)
        except GitError as error:
            if "stale info" in error.words:
                raise Refused(
                    f"Someone else has pushed to {self._session.branch} since, so it was left as it is."
                ) from error
            raise
