"""What keeps a branch from moving now, in sentences, and a cheap way to notice that this has changed."""

import asyncio
import contextlib
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pinard_core.git.checkouts import obstacles
from pinard_core.git.checkouts.changes import Change, parents
from pinard_core.git.checkouts.worktrees import Worktree, locked, operation_in, stays
from pinard_core.git.runner import Git
from pinard_core.git.worktrees import common_folder

_FOLDER = "folder"


class Users(NamedTuple):
    """The worktrees that use a branch, and where a git that moves it has its locks."""

    worktrees: Sequence[Worktree]
    ref_locks: Sequence[Path]


async def users_of(git: Git, worktrees: Sequence[Worktree], branch: str) -> Users:
    using = [each for each in worktrees if each.uses(f"refs/heads/{branch}")]
    heads = (each.git_folder / "HEAD.lock" for each in using)
    return Users(using, (await common_folder(git) / f"refs/heads/{branch}.lock", *heads))


async def blockers(git: Git, users: Users, tip: str, changes: Sequence[Change]) -> list[str]:
    """What keeps the branch, which is at `tip`, and its checkouts from taking the changes."""
    reasons = [locked(lock) for lock in users.ref_locks if await stays(lock)]
    for worktree in users.worktrees:
        if operation := operation_in(worktree):
            reasons.append(operation)
        elif await stays(worktree.lock):
            reasons.append(locked(worktree.lock))
        else:
            try:
                reasons += await obstacles.in_the_way(git.at(worktree.folder), changes, tip)
            except obstacles.Blocked as blocked:
                reasons.append(str(blocked))
    return reasons


async def fingerprint(users: Users, changes: Sequence[Change]) -> int:
    """Give a number that differs whenever `blockers` may. It runs no git."""
    signs = await asyncio.to_thread(lambda: [_signs(each, changes) for each in users.worktrees])
    return hash((*signs, *map(os.path.lexists, users.ref_locks)))


def _signs(worktree: Worktree, changes: Sequence[Change]) -> tuple[object, ...]:
    folder = worktree.folder
    signs: list[object] = [worktree, operation_in(worktree), os.path.lexists(worktree.lock)]
    names = [change.name for change in changes]
    folders = sorted({parent for name in names for parent in parents(name)})
    found = [_sign(f"{folder}/{name}") for name in (*names, *folders, *(f"{each}/.git" for each in folders))]
    if _FOLDER in found[: len(names)]:
        # What lies deep inside it may be in the way.
        with contextlib.suppress(OSError):
            signs.append(frozenset(obstacles.untracked(folder, changes)))
    return (*signs, *found, _sign(f"{worktree.git_folder}/index"))


def _sign(path: str) -> object:
    try:
        found = os.lstat(path)
    except OSError as error:
        return error.errno
    return _FOLDER if stat.S_ISDIR(found.st_mode) else (found.st_ino, found.st_size, found.st_ctime_ns)
