"""Which worktrees use a branch, and which git operation is under way in each."""

import asyncio
import contextlib
import time
from pathlib import Path
from typing import NamedTuple

from pinard_core.git.runner import Git
from pinard_core.git.worktrees import worktrees_lock
from pinard_core.model.errors import PinardError

# By the file that marks each operation: its name, and the command that backs out of it.
OPERATIONS = {
    "rebase-apply/applying": ("`git am`", "am --abort"),
    "rebase-apply": ("rebase", "rebase --abort"),
    "rebase-merge": ("rebase", "rebase --abort"),
    "MERGE_HEAD": ("merge", "merge --abort"),
    "CHERRY_PICK_HEAD": ("cherry-pick", "cherry-pick --abort"),
    "REVERT_HEAD": ("revert", "revert --abort"),
    "sequencer": ("series of cherry-picks or reverts", "cherry-pick --quit"),
    "BISECT_START": ("bisect", "bisect reset"),
}
# These name the branches that an operation will move or return to, while HEAD is detached.
_BRANCH_FILES = (
    "rebase-merge/head-name",
    "rebase-merge/update-refs",
    "rebase-apply/head-name",
    "BISECT_START",
)
# An editor's `git status`, or an update of a ref, holds its lock for far less.
_BRIEF_SECONDS = 1.0


class Worktree(NamedTuple):
    folder: Path
    # Where git keeps its HEAD and index.
    git_folder: Path
    # The ref that is checked out, or "".
    on: str

    @property
    def lock(self) -> Path:
        return self.git_folder / "index.lock"

    def uses(self, ref: str) -> bool:
        names = {ref, ref.removeprefix("refs/heads/")}
        return self.on == ref or any(names & {*_text(self.git_folder / f).split()} for f in _BRANCH_FILES)


async def worktrees_of(git: Git) -> list[Worktree]:
    """Every worktree of the repository whose folder is there."""
    async with worktrees_lock(git):
        listing = await git("worktree", "list", "--porcelain", "-z")
    found: list[Worktree] = []
    for place, entry in enumerate(filter(None, listing.split("\0\0"))):
        facts = dict(line.partition(" ")[::2] for line in entry.split("\0"))
        folder = Path(facts["worktree"])
        # For a submodule, or with `--separate-git-dir`, git lists its own folder in the checkout's place.
        if place == 0 and git_folder_of(git.folder) == folder.resolve():
            folder = git.folder
        if "bare" not in facts and (git_folder := git_folder_of(folder)):
            found.append(Worktree(folder, git_folder, facts.get("branch", "")))
    return found


def git_folder_of(folder: Path) -> Path | None:
    """Find where a checkout keeps its HEAD and index, without running git."""
    if (usual := folder / ".git").is_dir():
        return usual.resolve()
    named = _text(usual).removeprefix("gitdir: ").rstrip("\r\n")
    return (folder / named).resolve() if named else None


def worktree_at(git: Git) -> Worktree:
    """The worktree that `git` runs in, without its branch."""
    git_folder = git_folder_of(git.folder)
    # Pinard writes there from outside the sandbox, so an agent must not be able to choose the place.
    if not git_folder or (git.sandbox and git_folder != git.folder.resolve() / ".git"):
        raise PinardError(f"{git.folder} has no .git of its own, so its files were left as they are.")
    return Worktree(git.folder, git_folder, "")


def operation_in(worktree: Worktree) -> str:
    """A sentence on the rebase, merge or the like that is under way, or ""."""
    for marker, (name, way_out) in OPERATIONS.items():
        if (worktree.git_folder / marker).exists():
            return f"A {name} is under way in {worktree.folder}. Finish it, or run `git {way_out}` there."
    return ""


async def stays(lock: Path) -> bool:
    """Whether git's lock file is there for more than a moment. It waits to see, if the file is new."""
    deadline = time.monotonic() + _BRIEF_SECONDS
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        while time.time() - lock.lstat().st_mtime < _BRIEF_SECONDS and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        return True
    return False


def locked(lock: Path) -> str:
    return f"Another git command holds {lock}. Let it finish or, if none is running, delete that file."


def _text(path: Path) -> str:
    return path.read_text(errors="surrogateescape") if path.is_file() else ""
