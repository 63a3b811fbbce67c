"""A session's checkpoints, in its workspace's repository."""

import asyncio
import contextlib
import secrets
from pathlib import Path

from pinard_core.git import saved
from pinard_core.git.checkpoints import (
    KEPT_CHECKPOINTS,
    KEPT_UNDONE,
    Pile,
    Updates,
    checkpoints_of,
    undone_of,
)
from pinard_core.git.runner import Git
from pinard_core.git.worktrees import snapshot_of
from pinard_core.model.sessions import Session


class Checkpoints:
    def __init__(self, git: Git, session: Session) -> None:
        self._git = git
        self._session = session
        self._branch = f"refs/heads/{session.local_branch}"
        self._git_folder: Path | None = None
        self._start = snapshot_of(git.folder) / "start"
        # Failures that not even a file could be made for.
        self._unnoted = 0
        # The commit that the last checkpoint holds, if it holds no more. An undo stops the worker first.
        self._clean_at = ""

    def starts_clean_at(self, commit: str) -> None:
        """Note that a new workspace holds only that commit, so that no prompt waits for a checkpoint."""
        self._start.parent.mkdir(exist_ok=True)
        self._start.write_text(commit)

    async def turns(self) -> Pile:
        turns = await self._pile(checkpoints_of(self._session.id), KEPT_CHECKPOINTS)
        if not self._start.exists():
            return turns
        if not turns.commits:
            first = await saved.of_commit(self._git, self._start.read_text(), self._branch)
            await self.update(turns.pushed(first))
        self._start.unlink()
        return await self.turns()

    async def undone(self) -> Pile:
        return await self._pile(undone_of(self._session.id), KEPT_UNDONE)

    async def begin(self) -> None:
        """Give the first turn something to go back to."""
        if self._start.exists():
            self._clean_at = self._start.read_text()
        elif not (await self.turns()).commits:
            await self.add()

    async def add(self, clean_at: str = "") -> None:
        """Unless nothing has changed, so that an undo passes over turns that were only talk.

        `clean_at` is the tip of the session's branch, if the caller found it checked out and unchanged.
        """
        if clean_at and clean_at == self._clean_at and not (await self._entry() / "MERGE_HEAD").exists():
            return
        self._clean_at = ""
        try:
            turns, captured = await self.turns(), await self._capture()
            if (now := await self._top_if_same(turns, captured.commit)) != turns.top:
                await self.update(turns.pushed(now, missed=self.missed()))
        except Exception:
            self._note_miss()
            raise
        self.clear_missed()
        if captured.position.on == self._branch and not captured.uncommitted:
            self._clean_at = captured.position.head

    def missed(self) -> int:
        """How many turns have ended with no checkpoint since the last one."""
        return self._unnoted + len(list(self._start.parent.glob("missed-*")))

    def clear_missed(self) -> None:
        self._unnoted = 0
        for note in self._start.parent.glob("missed-*"):
            note.unlink()

    def _note_miss(self) -> None:
        """In an empty file, since git may be what failed, and the disk may be full."""
        self._unnoted += 1
        with contextlib.suppress(OSError):
            self._start.parent.mkdir(exist_ok=True)
            self._start.with_name(f"missed-{secrets.token_hex(6)}").touch()
            self._unnoted -= 1

    async def present(self, turns: Pile) -> str:
        """The workspace as a commit: the last checkpoint itself, if it is still the same."""
        return await self._top_if_same(turns, (await self._capture()).commit)

    async def _capture(self) -> saved.Captured:
        return await saved.capture(self._git, self._git.folder, await self._entry(), self._branch)

    async def _top_if_same(self, turns: Pile, commit: str) -> str:
        if not turns.top:
            return commit
        ours, theirs = await asyncio.gather(*(saved.essence(self._git, each) for each in (commit, turns.top)))
        return turns.top if ours == theirs else commit

    async def _entry(self) -> Path:
        if (usual := self._git.folder / ".git").is_dir():
            return usual
        self._git_folder = self._git_folder or Path(await self._git("rev-parse", "--absolute-git-dir"))
        return self._git_folder

    async def update(self, updates: Updates) -> None:
        """All or none, and safe to repeat."""
        lines = (f"update {ref} {to}\n" if to else f"delete {ref}\n" for ref, to in updates.items())
        await self._git("update-ref", "--stdin", stdin="".join(lines))

    async def forget(self) -> None:
        """What was undone stays: it is nowhere else."""
        self._start.unlink(missing_ok=True)
        self.clear_missed()
        if refs := await self._git.refs(checkpoints_of(self._session.id)):
            await self.update(dict.fromkeys(refs, ""))

    async def _pile(self, prefix: str, most: int) -> Pile:
        listed = await self._git("for-each-ref", "--format=%(refname:lstrip=-1) %(objectname)", prefix)
        pairs = (line.split() for line in listed.splitlines())
        return Pile(prefix, {int(name): commit for name, commit in pairs if name.isdecimal()}, most)
