"""Adding and discarding git worktrees, many at once, whatever state a crash left them in."""

import asyncio
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from weakref import WeakValueDictionary

from pinard_core.config.schema import Vigne
from pinard_core.git.runner import Git
from pinard_core.sandbox import needs
from pinard_core.sandbox.description import Sandbox

_locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


def worktrees_lock(git: Git) -> asyncio.Lock:
    """Give the lock for any git command that reads all worktrees: it fails on one that is being added."""
    return _locks.setdefault(git.folder, asyncio.Lock())


def sandbox_for(root: Path, env: Mapping[str, str], vigne: Vigne, path: Path) -> Sandbox:
    """Describe the sandbox of the checkout at `path`. `root` and `env` are the vignoble's."""
    sandbox = needs.for_workspace(root, env, vigne, path)
    return sandbox.but(read=(*sandbox.read, snapshot_of(path)))


async def common_folder(git: Git) -> Path:
    if ((usual := git.folder / ".git") / "objects").is_dir():
        return usual
    return git.folder / await git("rev-parse", "--git-common-dir")


async def add(git: Git, path: Path, start: str, *options: str) -> None:
    """Add a worktree with no files yet. Writing them is the slow part, and needs no lock."""
    async with worktrees_lock(git):
        await git("worktree", "add", "-q", "--no-checkout", *options, path, start)


async def entry_of(git: Git, path: Path) -> Path | None:
    """Where the repository keeps this worktree's HEAD and index. They outlive its folder."""
    entries, wanted = await common_folder(git) / "worktrees", path.resolve()
    for entry in entries.glob("*"):
        try:
            points_to = (entry / "gitdir").read_text().strip()
        except (FileNotFoundError, NotADirectoryError):
            points_to = ""
        if (entry / points_to).resolve().parent == wanted if points_to else entry.name == path.name:
            return entry
    return None


async def discard(git: Git, path: Path) -> None:
    """Delete a worktree. git's `remove` refuses a half-made one, and `prune` would touch other people's."""
    await asyncio.to_thread(delete, path)
    await asyncio.to_thread(delete, snapshot_of(path))
    async with worktrees_lock(git):
        if entry := await entry_of(git, path):
            delete(entry)


def delete(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        # Some build tools make their folders read-only.
        for parent, names, _ in os.walk(folder):
            for inner in (Path(parent, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(0o700)
        shutil.rmtree(folder)


def snapshot_of(workspace: Path) -> Path:
    return workspace.with_name(f".{workspace.name}.snapshot")
