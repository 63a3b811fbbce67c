"""A session's workspace as a git worktree of the vigne's repository."""

from pinard_core.git import GitError
from pinard_core.model.errors import ConfigError
from pinard_core.plugins.workspaces import checkout, saved
from pinard_core.plugins.workspaces.base import GitWorkspace


class WorktreeWorkspace(GitWorkspace):
    async def _check_out(self, position: saved.Position | None, *, first: bool) -> None:
        if not first and await self._git.commit_of(self._branch):
            await checkout.add(self._git, self._path, self._session.local_branch)
        else:
            await self._branch_off(position.branch if position else await self._start())

    async def _capture(self) -> saved.Captured | None:
        entry = await checkout.entry_of(self._git, self._path)
        return await saved.capture(self._git, self._path, entry, self._branch) if entry else None

    async def _branch_off(self, start: str) -> None:
        try:
            # Tracking would write to the repository's config, which has one lock for everyone.
            await checkout.add(self._git, self._path, start, "--no-track", "-b", self._session.local_branch)
        except GitError as error:
            if await self._git.commit_of(start):
                raise
            raise ConfigError(
                f"{self._git.folder} has no branch '{self._session.target}' with a commit. "
                "Make one, or set the project's `default_branch` in vignes.yaml."
            ) from error
