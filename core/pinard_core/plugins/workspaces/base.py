"""What worktrees and clones share: the order of steps that loses no work, wherever a crash falls."""

from abc import ABC, abstractmethod
from pathlib import Path

from pinard_core.model.checkpoints import checkpoints_of
from pinard_core.model.errors import PinardError
from pinard_core.plugins.workspace import WorkspaceContext
from pinard_core.plugins.workspaces import checkout, saved
from pinard_core.plugins.workspaces.checkpoints import Checkpoints
from pinard_core.plugins.workspaces.preparation import prepare
from pinard_core.remote import Remote


class GitWorkspace(ABC):
    """Saved work is kept in the vigne's repository."""

    def __init__(self, context: WorkspaceContext) -> None:
        self._context = context
        self._git = context.git
        self._session = session = context.session
        self._path = Path(session.workspace)
        self._branch = f"refs/heads/{session.local_branch}"
        self._saved = f"refs/pinard/saved/{session.id}"
        self._remote = Remote(session, context.git, context.forge_env)
        # Exists while the workspace is being made or removed, when it holds nothing that is not elsewhere.
        self._disposable = context.folder / "workspace-disposable"
        self._made_before = context.folder / "workspace-made"

    @abstractmethod
    async def _check_out(self, position: saved.Position | None, *, first: bool) -> None:
        """Make the folder, on the session's branch."""

    @abstractmethod
    async def _capture(self) -> saved.Captured | None:
        """Its commit is in the vigne's repository. None if there is no workspace."""

    async def create(self) -> None:
        if (self._path / ".git").exists() and not self._disposable.exists():
            return
        first = not (self._made_before.exists() or self._path.exists())
        if not first:
            await self._clear()
        self._disposable.touch()
        self._made_before.touch()
        commit = "" if first else await self._git.commit_of(self._saved)
        position = await saved.position_of(self._git, commit) if commit else None
        try:
            await self._check_out(position, first=first)
            await prepare(self._git.at(self._path), self._context.vigne, self._context.env)
            # After `post_create`, which could overwrite it.
            if position:
                await saved.bring_back(self._git.at(self._path), commit, position)
        except PinardError:
            if self._path.exists():
                await checkout.discard(self._git, self._path)
            raise
        self._disposable.unlink()
        if commit:
            await self._git("update-ref", "-d", self._saved)

    async def remove(self) -> str:
        if not (self._made_before.exists() or self._path.exists()):
            return ""
        await self._clear()
        await self._remote.forget()
        if await self._git.commit_of(self._saved):
            return self._saved
        if tip := await self._git.commit_of(self._branch):
            if not await self._merged(tip):
                return self._branch
            async with checkout.worktrees_lock(self._git):
                # git keeps a branch that someone has checked out, and that is as it should be.
                await self._git.attempt("branch", "-D", self._session.local_branch)
        return ""

    async def _clear(self) -> None:
        """Save what is there, then leave no trace of the workspace."""
        common = await checkout.common_folder(self._git)
        locks = [common / f"{ref}.lock" for ref in (self._branch, self._saved)]
        for lock in (*locks, *(common / checkpoints_of(self._session.id)).glob("*.lock")):
            # The session's processes have been stopped, so a killed git left this.
            lock.unlink(missing_ok=True)
        if not self._disposable.exists():
            await self._save()
            self._disposable.touch()
        await checkout.discard(self._git, self._path)
        await Checkpoints(self._git, self._session).forget()
        self._disposable.unlink()

    async def _save(self) -> None:
        if not (work := await self._capture()):
            if self._path.exists() and any(self._path.iterdir()):
                raise PinardError(f"{self._path} is not a workspace that Pinard made. Move it away.")
        elif work.uncommitted or not await self._merged(work.position.head, work.position.branch):
            await self._git("update-ref", self._saved, work.commit)
        else:
            await self._git("update-ref", "-d", self._saved)

    async def _merged(self, *commits: str) -> bool:
        places = [self._session.target_ref]
        if (request := self._session.merge_request) and request.seen.state == "merged":
            # A server's target has moved since it was fetched, and after a squash never has these commits.
            places.append(request.seen.head)
        return not await self._git("rev-list", "-1", "--ignore-missing", *commits, "--not", *places, "--")

    async def _start(self) -> str:
        """The target as the forge has it now, or the branch of a session that was adopted or moved."""
        session = self._session
        if not session.push_url:
            return session.target_ref
        async with checkout.worktrees_lock(self._git):
            await self._remote.fetch_target()
            begun = session.branch != session.local_branch or session.moves
            adopted = await self._remote.fetch_branch() if begun else ""
        return adopted or session.target_ref
