"""What worktrees and clones share: the order of steps that loses no work, wherever a crash falls."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from pinard_core.git import saved, worktrees
from pinard_core.git.checkpoints import checkpoints_of
from pinard_core.git.remote import Remote, fetch_from
from pinard_core.git.runner import GitError, both
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.names import is_sessions_branch
from pinard_core.model.workspaces.removal import some_of
from pinard_core.plugins.protocols.workspace import WorkspaceContext
from pinard_core.plugins.workspaces import gaps, inventory, only_here, prepared
from pinard_core.plugins.workspaces.checkout import Checkout
from pinard_core.plugins.workspaces.checkpoints import Checkpoints
from pinard_core.plugins.workspaces.preparation import prepare
from pinard_core.plugins.workspaces.saved_work import SavedWork, words_in
from pinard_core.plugins.workspaces.source import Source
from pinard_core.sandbox.home import cleared
from pinard_core.sandbox.toolchains import REBUILDABLE
from pinard_core.system.files import sync_path

# In the session's folder, from the first attempt to make its workspace.
MADE_BEFORE = "workspace-made"
# There too, from when the workspace is whole until Pinard removes it.
EXPECTED = "workspace-expected"
# There too, if the workspace has been moved since its set-up ran.
MOVED = "workspace-moved"
_GO_ON = "Nothing was deleted. Move away what is in the way, then restore the session and kill it again."


class GitWorkspace(ABC):
    """`_clear` is the one way in which a workspace that an agent has had is deleted."""

    # As `Checkout.separate`.
    _separate: ClassVar[bool]

    def __init__(self, context: WorkspaceContext) -> None:
        self._context = context
        self._git = context.git
        self._session = session = context.session
        self._path = Path(session.workspace)
        self._branch = f"refs/heads/{session.local_branch}"
        self._saved = SavedWork(context.git, session, context.folder)
        self._remote = Remote(session, context.git, context.forge_env)
        # Exists while the workspace is being made or removed, when it holds nothing that is not elsewhere.
        self._disposable = context.folder / "workspace-disposable"
        self._made_before = context.folder / MADE_BEFORE
        self._expected = context.folder / EXPECTED

    @abstractmethod
    def _refs_needed(self) -> tuple[str, ...]:
        """Prefixes of the vigne's refs that `_resumed` and `_attach` look at, besides the target."""

    @abstractmethod
    async def _resumed(self, position: saved.Position | None, refs: Mapping[str, str]) -> str:
        """Where the session's branch was, if it had a workspace before and that is known."""

    @abstractmethod
    async def _attach(self, made: Checkout, commit: str, refs: Mapping[str, str]) -> None:
        """Put a checkout whose HEAD is detached at that commit on the session's branch."""

    @abstractmethod
    async def _git_folder(self) -> Path | None:
        """Where the workspace's HEAD and index are, if anywhere."""

    async def create(self) -> None:
        folder = self._context.folder
        if (spare := prepared.claimed(folder)) and (spare.path != self._path or self._made_before.exists()):
            await prepared.release(folder, self._git.env)
            spare = None
        # What set-up installs, such as a virtual environment, names its own path, so it must run again.
        outdated = (folder / MOVED).exists() and bool(self._context.vigne.post_create)
        # Tried once, so that a workspace which cannot be saved can still be worked in.
        (folder / MOVED).unlink(missing_ok=True)
        if not (spare or outdated) and (self._path / ".git").exists() and not self._disposable.exists():
            if self._saved.folder.exists():
                # It was kept, and what was saved of it is about to be outdated.
                await self._saved.set_aside()
            self._expected.touch()
            return
        lost = self._is_missing
        if lost and not self._path.parent.exists():
            raise PinardError(
                f"Its workspace is missing, and so is the folder {self._path.parent}. If that was moved, "
                "move it back. If it is gone for good, make an empty one there, to go on without the work "
                "that was only in it."
            )
        first = bool(spare) or not (self._made_before.exists() or self._path.exists())
        if not first:
            await self._clear(keep_checkpoints=outdated)
        self._disposable.touch()
        self._made_before.touch()
        prepared.forget(folder)
        work = "" if first else await self._saved.ref()
        try:
            await self._make(spare, work and await self._git.commit_of(work), first=first, lost=lost)
        except PinardError:
            if self._path.exists():
                await worktrees.discard(self._git, self._path)
            raise
        self._disposable.unlink()
        self._expected.touch()
        if not first:
            await asyncio.to_thread(sync_path, folder)
            await self._saved.set_aside()

    async def _make(self, spare: prepared.Prepared | None, work: str, *, first: bool, lost: bool) -> None:
        """`work` is the commit that `remove` saved, if there is one."""
        context, vigne = self._context, self._context.vigne
        position = await saved.position_of(self._git, work) if work else None
        position = None if position and position.merged else position
        source, (refs, base, start) = await both(Source.read(self._git), self._ends(position, first=first))
        made = Checkout(source, self._git.at(self._path), self._separate, context.forge_env)
        # Otherwise a person is asked before an agent's code runs, and a set-up runs the project's scripts.
        trusted = self._git.sandbox or vigne.permissions or not vigne.post_create
        reviewed = base
        if not trusted and is_sessions_branch(self._session.target):
            reviewed = await self._git.commit_of(f"refs/heads/{vigne.default_branch}") or base
        at = start if trusted else reviewed
        spare = await prepared.set_up(made, spare, at, base, vigne)
        if at == start:
            await self._attach(made, start, refs)
        if not spare:
            await prepare(made.git, vigne, context.env)
        if at != start:
            await made.move(start, base)
            await self._attach(made, start, refs)
        if not spare and (vigne.post_create or vigne.symlinks or made.has_more_than_files):
            await inventory.note_set_up(made.git)
        # After `post_create`, which could overwrite it.
        if position:
            await saved.bring_back(made.git, work, position)
            await made.update_submodules(work, base)
        elif at == start and (spare.clean if spare else not vigne.post_create):
            Checkpoints(made.git, self._session).starts_clean_at(start)
        if work and (git_folder := await self._git_folder()):
            if renamed := await self._saved.unpack(made.git, git_folder):
                made.gaps.append(
                    f"Git now tracks some files that it ignored. Yours are at {some_of(renamed)}."
                )
            made.forget_filled_gaps()
            if position and await made.git.commit_of("HEAD") != position.head:
                # Removal saves every commit that a file there names, and so what the merge left out.
                cleared(git_folder, f"pinard-restored-{work[:12]}").write_text(work)
                made.gaps.append(
                    "Its branch has moved since its work was saved, so its changes were merged in, and none "
                    f"is staged. The commit {work[:12]} has them as they were."
                )
        missing = [f"{words_in(context.folder)} It has a new one."] if lost else []
        gaps.leave(context.folder, [*missing, *made.gaps])

    async def remove(self) -> str:
        await prepared.release(self._context.folder, self._git.env)
        if not (self._made_before.exists() or self._path.exists()):
            return ""
        await self._clear()
        await asyncio.to_thread(self._delete_downloads)
        await self._remote.forget()
        if (ref := await self._saved.ref()) == self._saved.lasting:
            return ref
        if tip := await self._git.commit_of(self._branch):
            if not await self._saved.is_merged(tip):
                return self._branch
            async with worktrees.worktrees_lock(self._git):
                # git keeps a branch that someone has checked out, and that is as it should be.
                await self._git.attempt("branch", "-D", self._session.local_branch)
        # The drafts of merged commits are not worth a word.
        return ref if words_in(self._context.folder) else ""

    @property
    def _is_missing(self) -> bool:
        return self._expected.exists() and not self._disposable.exists() and not self._path.exists()

    async def _clear(self, *, keep_checkpoints: bool = False) -> None:
        """Save what is there, then leave no trace of the workspace."""
        common = await worktrees.common_folder(self._git)
        locks = [common / f"{ref}.lock" for ref in (self._branch, self._saved.lasting, self._saved.expiring)]
        for lock in (*locks, *(common / checkpoints_of(self._session.id)).glob("*.lock")):
            # The session's processes have been stopped, so a killed git left this.
            lock.unlink(missing_ok=True)
        if not self._disposable.exists():
            await self._save()
            if keep_checkpoints and self._separate and self._path.exists():
                await self._fetch_checkpoints()
            self._disposable.touch()
            # Or after a power cut, the half that is left would be saved over the whole.
            await asyncio.to_thread(sync_path, self._context.folder)
        self._expected.unlink(missing_ok=True)
        await worktrees.discard(self._git, self._path)
        if not keep_checkpoints:
            await Checkpoints(self._git, self._session).forget()
        self._disposable.unlink()

    async def _fetch_checkpoints(self) -> None:
        """Copy a separate repository's checkpoints to the project's, from which the next one takes them."""
        refs = f"{checkpoints_of(self._session.id)}/*"
        async with worktrees.worktrees_lock(self._git):
            await fetch_from(self._git.at(self._path), self._git, f"+{refs}:{refs}", prune=True)

    def _delete_downloads(self) -> None:
        """The rest of the sandbox's home stays, as it has the agent's conversation."""
        if (sandbox := self._git.sandbox) and sandbox.own_home and sandbox.caches:
            for folder in (sandbox.caches, *(cleared(sandbox.own_home, name) for name in REBUILDABLE)):
                if folder.is_dir():
                    worktrees.delete(folder)

    async def _save(self) -> None:
        """Raises, and so keeps the workspace, unless all that is only there has been saved."""
        git_folder, present = await self._git_folder(), self._path.exists()
        if not git_folder and present and any(self._path.iterdir()):
            raise PinardError(
                f"git no longer knows {self._path} as a workspace, so Pinard cannot save it. Move it away."
            )
        # One that was kept, and then deleted by hand, has had more saved than is left of it.
        if not git_folder or (not present and await self._saved.ref()):
            if self._is_missing:
                await self._saved.say_missing()
            return
        try:
            found = await only_here.find(self._git, self._session, git_folder, self._git)
            await self._saved.save(found, missing=not present)
        except OSError as error:
            where = f" {some_of([str(error.filename)])}" if error.filename else " its files"
            raise PinardError(f"Could not save{where}: {error.strerror or error}. {_GO_ON}") from error
        except GitError as error:
            raise PinardError(f"git could not save all of it. {_GO_ON} git said: {error.words}") from error
        except RecursionError:
            raise PinardError(f"Its folders are nested too deeply to save. {_GO_ON}") from None
        if found.too_large:
            raise PinardError(" ".join([*found.too_large, _GO_ON]))
        if present:
            await self._saved.drop_earlier()

    async def _ends(self, position: saved.Position | None, *, first: bool) -> tuple[dict[str, str], str, str]:
        """The refs that are needed, the target's commit, and the commit for the session's branch."""
        session, refs = self._session, await self._fresh_refs(first=first)
        start = "" if first else await self._resumed(position, refs)
        if not start and session.push_url and (session.adopted or session.moves):
            # It was adopted, or moved from another machine.
            async with worktrees.worktrees_lock(self._git):
                start = await self._remote.fetch_branch()
        if not (base := refs.get(session.target_ref) or (start and await self._git.commit_of("HEAD"))):
            raise ConfigError(
                f"{self._git.folder} has no branch '{session.target}' with a commit. "
                "Make one, or set the project's `default_branch` in vignes.yaml."
            )
        return refs, base, start or base

    async def _fresh_refs(self, *, first: bool) -> dict[str, str]:
        """With the target as the forge has it now."""
        session, own_target = self._session, f"refs/heads/{self._session.target}"
        wanted = (session.target_ref, own_target, *self._refs_needed())
        refs = await self._git.refs(*wanted)
        # A worktree's branch outlives it, and comes back with the forge out of reach.
        if not session.push_url or (not self._separate and not first and self._branch in refs):
            return refs
        if session.push_url == self._git.folder.as_uri() and (tip := refs.get(own_target)):
            # The local forge is this very repository, so there is nothing to fetch.
            if tip != refs.get(session.target_ref):
                async with worktrees.worktrees_lock(self._git):
                    await self._git("update-ref", session.target_ref, tip)
            return refs | {session.target_ref: tip}
        async with worktrees.worktrees_lock(self._git):
            await self._remote.fetch_target()
        return await self._git.refs(*wanted)
