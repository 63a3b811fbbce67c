"""A session's workspace as a git worktree of the vigne's repository."""

from collections.abc import Mapping
from pathlib import Path

from pinard_core.git import saved, worktrees
from pinard_core.plugins.workspaces.base import GitWorkspace
from pinard_core.plugins.workspaces.checkout import Checkout


class WorktreeWorkspace(GitWorkspace):
    _separate = False

    def _refs_needed(self) -> tuple[str, ...]:
        return (self._branch,)

    async def _resumed(self, position: saved.Position | None, refs: Mapping[str, str]) -> str:
        return refs.get(self._branch) or (position.branch if position else "")

    async def _attach(self, made: Checkout, commit: str, refs: Mapping[str, str]) -> None:
        # Tracking would write to the repository's config, which has one lock for everyone.
        how = () if refs.get(self._branch) == commit else ("--no-track", "-c")
        async with worktrees.worktrees_lock(self._git):
            await made.git("switch", "-q", "--no-recurse-submodules", *how, self._session.local_branch)

    async def _git_folder(self) -> Path | None:
        return await worktrees.entry_of(self._git, self._path)
