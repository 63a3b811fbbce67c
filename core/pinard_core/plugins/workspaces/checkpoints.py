"""A session's checkpoints, in its workspace's repository."""

import asyncio
import contextlib
import secrets

from pinard_core.git import saved, untracked
from pinard_core.git.checkouts.worktrees import worktree_at
from pinard_core.git.checkpoints import KEPT_CHECKPOINTS, KEPT_UNDONE, Pile, checkpoints_of, undone_of
from pinard_core.git.runner import Git, both
from pinard_core.git.worktrees import snapshot_of
from pinard_core.model.sessions import Session


class Checkpoints:
    def __init__(self, git: Git, session: Session) -> None:
        self._git = git
        self._session = session
        self._branch = f"refs/heads/{session.local_branch}"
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
            await self._git.update_refs(turns.pushed(first))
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
        """Make a checkpoint unless nothing has changed, so that an undo passes over turns of mere talk.

        `clean_at` is the tip of the session's branch, if the caller found it checked out and unchanged.
        """
        unchanged = clean_at and clean_at == self._clean_at
        if unchanged and not (worktree_at(self._git).git_folder / "MERGE_HEAD").exists():
            return
        self._clean_at = ""
        try:
            turns, captured = await both(self.turns(), self._capture())
            if (now := await self._top_if_same(turns, captured.commit)) != turns.top:
                await self._git.update_refs(turns.pushed(now, missed=self.missed()))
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
        """Note the failure in an empty file, since git may be what failed, and the disk may be full."""
        self._unnoted += 1
        with contextlib.suppress(OSError):
            self._start.parent.mkdir(exist_ok=True)
            self._start.with_name(f"missed-{secrets.token_hex(6)}").touch()
            self._unnoted -= 1

    async def present(self, turns: Pile, *, whole: bool = False) -> str:
        """The workspace as a commit: the last checkpoint, if the same. `whole`: with large files too."""
        return await self._top_if_same(turns, (await self._capture(whole=whole)).commit)

    async def _capture(self, *, whole: bool = False) -> saved.Captured:
        new = None if whole else await untracked.read(self._git)
        git_folder = worktree_at(self._git).git_folder
        return await saved.capture(self._git, self._git.folder, git_folder, self._branch, new)

    async def _top_if_same(self, turns: Pile, commit: str) -> str:
        if not turns.top:
            return commit
        ours, theirs = await asyncio.gather(
            *(saved.fingerprint(self._git, each) for each in (commit, turns.top))
        )
        return turns.top if ours == theirs else commit

    async def forget(self) -> None:
        """Delete the checkpoints. What was undone stays: it is nowhere else."""
        self._start.unlink(missing_ok=True)
        self.clear_missed()
        await self._git.update_refs(dict.fromkeys(await self._git.refs(checkpoints_of(self._session.id)), ""))

    async def _pile(self, prefix: str, most: int) -> Pile:
        named = {ref.rpartition("/")[2]: commit for ref, commit in (await self._git.refs(prefix)).items()}
        return Pile(prefix, {int(name): commit for name, commit in named.items() if name.isdecimal()}, most)
