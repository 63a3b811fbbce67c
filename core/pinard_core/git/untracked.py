"""A worktree's untracked files, and which of them are too large for Pinard to put into git unasked."""

import asyncio
import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pinard_core.git.runner import Git, unquoted
from pinard_core.model.limits import UNTRACKED_BYTES, UNTRACKED_FILE_BYTES


class Untracked(NamedTuple):
    """Names are quoted as git lists them. A nested repository's ends in a slash."""

    within_limits: list[str]
    # Each with its size and its time, by which a change shows.
    too_large: dict[str, tuple[int, int]]


async def read(git: Git) -> Untracked:
    names = [name for name, _ in await git.entries("ls-files", "--others", "--exclude-standard")]
    found = await asyncio.to_thread(_look, git.folder, names)
    over = over_limits({name: file.st_size for name, file in found.items() if not is_repository(name)})
    return Untracked(
        [name for name in found if name not in over],
        {name: (file.st_size, file.st_mtime_ns) for name, file in found.items() if name in over},
    )


def over_limits(sizes: Mapping[str, int]) -> set[str]:
    """The files to leave out. The smallest are kept, since those are what people and agents write."""
    over, total = set(), 0
    for name in sorted(sizes, key=sizes.__getitem__):
        total += sizes[name]
        if sizes[name] > UNTRACKED_FILE_BYTES or total > UNTRACKED_BYTES:
            over.add(name)
    return over


def is_repository(quoted: str) -> bool:
    return quoted.removesuffix('"').endswith("/")


def readable(names: Iterable[str]) -> list[str]:
    return sorted(os.fsencode(unquoted(name)).decode(errors="replace") for name in names)


def _look(folder: Path, names: Iterable[str]) -> dict[str, os.stat_result]:
    found = {}
    for name in names:
        # A background job may have removed it since.
        with contextlib.suppress(OSError):
            found[name] = os.lstat(f"{folder}/{unquoted(name)}")
    return found
