"""A session's checkpoints, in its workspace's repository."""

import asyncio
from pathlib import Path

from pinard_core.git import Git
from pinard_core.model.checkpoints import (
    KEPT_CHECKPOINTS,
    KEPT_UNDONE,
    Pile,
    Updates,
    checkpoints_of,
    undone_of,
)
from pinard_core.model.sessions import Session
from pinard_core.plugins.workspaces import saved


class Checkpoints:
    def __init__(self, git: Git, session: Session) -> None:
        self._git = git
        self._session = session

    async def turns(self) -> Pile:
        return await self._pile(checkpoints_of(self._session.id), KEPT_CHECKPOINTS)

    async def undone(self) -> Pile:
        return await self._pile(undone_of(self._session.id), KEPT_UNDONE)

    async def begin(self) -> None:
        """Give the first turn something to go back to."""
        if not (await self.turns()).commits:
            await self.add()

    async def add(self) -> None:
        """Unless nothing has changed, so that an undo passes over turns that were only talk."""
        turns = await self.turns()
        if (now := await self.present(turns)) != turns.top:
            await self.update(turns.pushed(now))

    async def present(self, turns: Pile) -> str:
        """The workspace as a commit: the last checkpoint itself, if it is still the same."""
        git, branch = self._git, f"refs/heads/{self._session.local_branch}"
        entry = Path(await git("rev-parse", "--absolute-git-dir"))
        now = (await saved.capture(git, git.folder, entry, branch)).commit
        if not turns.top:
            return now
        ours, theirs = await asyncio.gather(saved.essence(git, now), saved.essence(git, turns.top))
        return turns.top if ours == theirs else now

    async def update(self, updates: Updates) -> None:
        """All or none, and safe to repeat."""
        lines = (f"update {ref} {to}\n" if to else f"delete {ref}\n" for ref, to in updates.items())
        await self._git("update-ref", "--stdin", stdin="".join(lines))

    async def forget(self) -> None:
        """What was undone stays: it is nowhere else."""
        turns = await self.turns()
        if turns.commits:
            await self.update({f"{turns.prefix}/{number}": "" for number in turns.commits})

    async def _pile(self, prefix: str, most: int) -> Pile:
        listed = await self._git("for-each-ref", "--format=%(refname:lstrip=-1) %(objectname)", prefix)
        pairs = (line.split() for line in listed.splitlines())
        return Pile(prefix, {int(name): commit for name, commit in pairs if name.isdecimal()}, most)
