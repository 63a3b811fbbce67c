"""What worktrees and clones share: the order of steps that loses no work, wherever a crash falls."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Mapping
from pathlib import Path
from typing import ClassVar, TypeVar

from pinard_core.git import Git
from pinard_core.model.checkpoints import checkpoints_of
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.plugins.workspace import WorkspaceContext
from pinard_core.plugins.workspaces import checkout, gaps, prepared, saved
from pinard_core.plugins.workspaces.checkpoints import Checkpoints
from pinard_core.plugins.workspaces.files import Checkout
from pinard_core.plugins.workspaces.preparation import prepare
from pinard_core.plugins.workspaces.source import Source
from pinard_core.remote import Remote
from pinard_core.sandbox.home import cleared
from pinard_core.sandbox.toolchains import REBUILDABLE

A = TypeVar("A")
B = TypeVar("B")

# In the session's folder, from the first attempt to make its workspace.
MADE_BEFORE = "workspace-made"


class GitWorkspace(ABC):
    """Saved work is kept in the vigne's repository."""

    # As `Checkout.separate`.
    _separate: ClassVar[bool]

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
        self._made_before = context.folder / MADE_BEFORE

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
    async def _capture(self) -> saved.Captured | None:
        """Its commit is in the vigne's repository. None if there is no workspace."""

    async def create(self) -> None:
        folder = self._context.folder
        if (spare := prepared.claimed(folder)) and (spare.path != self._path or self._made_before.exists()):
            await prepared.release(folder, self._git.env)
            spare = None
        if not spare and (self._path / ".git").exists() and not self._disposable.exists():
            return
        first = bool(spare) or not (self._made_before.exists() or self._path.exists())
        if not first:
            await self._clear()
        self._disposable.touch()
        self._made_before.touch()
        prepared.forget(folder)
        work = "" if first else await self._git.commit_of(self._saved)
        try:
            await self._make(spare, work, first=first)
        except PinardError:
            if self._path.exists():
                await checkout.discard(self._git, self._path)
            raise
        self._disposable.unlink()
        if work:
            await self._git("update-ref", "-d", self._saved)

    async def _make(self, spare: prepared.Prepared | None, work: str, *, first: bool) -> None:
        """`work` is the commit that `remove` saved, if there is one."""
        context, vigne = self._context, self._context.vigne
        position = await saved.position_of(self._git, work) if work else None
        source, (refs, base, start) = await _both(Source.read(self._git), self._ends(position, first=first))
        made = Checkout(source, self._git.at(self._path), self._separate, context.forge_env)
        # Otherwise a person is asked before an agent's code runs, and a set-up runs the project's scripts.
        trusted = self._git.sandbox or vigne.permissions or not vigne.post_create
        reviewed = base
        if not trusted and self._session.target.startswith("pinard/"):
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
        # After `post_create`, which could overwrite it.
        if position:
            await saved.bring_back(made.git, work, position)
            await made.update_submodules(work, base)
        elif at == start and (spare.clean if spare else not vigne.post_create):
            Checkpoints(made.git, self._session).starts_clean_at(start)
        gaps.leave(context.folder, made.gaps)

    async def remove(self) -> str:
        await prepared.release(self._context.folder, self._git.env)
        if not (self._made_before.exists() or self._path.exists()):
            return ""
        await self._clear()
        await asyncio.to_thread(self._delete_downloads)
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

    def _delete_downloads(self) -> None:
        """The rest of the sandbox's home stays, as it has the agent's conversation."""
        if (sandbox := self._git.sandbox) and sandbox.own_home and sandbox.caches:
            for folder in (sandbox.caches, *(cleared(sandbox.own_home, name) for name in REBUILDABLE)):
                if folder.is_dir():
                    checkout.delete(folder)

    async def _save(self) -> None:
        if (work := await self._capture()) and self._path.exists():
            entries = await self._git.names("ls-tree", "-r", "-z", work.commit)
            await _refuse_nested_work(self._git.at(self._path), entries)
        if not work:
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

    async def _ends(self, position: saved.Position | None, *, first: bool) -> tuple[dict[str, str], str, str]:
        """The refs that are needed, the target's commit, and the commit for the session's branch."""
        session, refs = self._session, await self._fresh_refs(first=first)
        start = "" if first else await self._resumed(position, refs)
        if not start and session.push_url and (session.branch != session.local_branch or session.moves):
            # It was adopted, or moved from another machine.
            async with checkout.worktrees_lock(self._git):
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
                async with checkout.worktrees_lock(self._git):
                    await self._git("update-ref", session.target_ref, tip)
            return refs | {session.target_ref: tip}
        async with checkout.worktrees_lock(self._git):
            await self._remote.fetch_target()
        return await self._git.refs(*wanted)


async def _both(one: Coroutine[None, None, A], other: Coroutine[None, None, B]) -> tuple[A, B]:
    """As `gather`, but neither runs on after the other has failed."""
    task = asyncio.create_task(one)
    try:
        second = await other
        return await task, second
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def _refuse_nested_work(git: Git, entries: list[str]) -> None:
    """A commit holds only a pointer to a repository inside the worktree."""
    for name in (entry.partition("\t")[2] for entry in entries if entry.startswith("160000")):
        nested = git.at(git.folder / name)
        if (nested.folder / ".git").exists() and (
            await nested("status", "--porcelain")
            or await nested("rev-list", "-1", "HEAD", "--branches", "--not", "--remotes")
        ):
            raise PinardError(
                f"{nested.folder} is a repository of its own with work that Pinard cannot save, "
                "so the workspace was kept. Push that work, or move it away."
            )
