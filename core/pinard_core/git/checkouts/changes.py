"""The paths that differ between two trees, and what a checkout has at each of them."""

import contextlib
import os
import stat
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pinard_core.git.runner import Git, unquoted
from pinard_core.model.errors import Refused

_SUBMODULE = "160000"
_PLAIN_INDEX = ("core.ignoreStat=false", "core.sparseCheckout=false", "core.splitIndex=false")
_BLOCK_BYTES = 512


class Change(NamedTuple):
    name: str
    # The path's line for `update-index --index-info` in each tree, or "" if that tree lacks it.
    old: str
    new: str


def is_file(entry: str) -> bool:
    """Whether that side of a change is a file or a link."""
    return bool(entry) and not entry.startswith(_SUBMODULE)


async def changes_between(git: Git, old: str, new: str) -> list[Change]:
    changes = []
    for facts, quoted in await git.entries("diff-tree", "-r", "--ignore-submodules=none", old, new, "--"):
        words, name = facts.removeprefix(":").split(), unquoted(quoted)
        if {"", ".", "..", ".git"} & {*name.lower().split("/")}:
            raise Refused(f"The change has a path that no checkout may hold: {quoted}. Remove it.")
        sides = zip(words[:2], words[2:4], strict=True)
        changes.append(Change(name, *(f"{mode} {id}\t{quoted}\n" if int(mode) else "" for mode, id in sides)))
    return changes


async def staged_since(git: Git, commit: str) -> dict[str, str]:
    """The paths where the index differs from the commit, each with git's letter: "U" for a conflict."""
    words = ("diff-index", "--cached", "--name-status", "--ignore-submodules=none", commit, "--")
    return {unquoted(path): letter for letter, path in await git.entries(*words)}


async def edited(git: Git, entries: Mapping[str, str]) -> set[str]:
    """Those of the files whose content or mode is not their entry's.

    A new index is asked, because the checkout's own can be told to overlook a file.
    """
    if not entries:
        return set()
    async with _scratch_index(git, entries) as (git, _):
        await git.attempt("update-index", "-q", "--refresh")
        return {unquoted(path) for _, path in await git.entries("diff-files", "--name-status")}


async def half_written(git: Git, entries: Mapping[str, str]) -> set[str]:
    """Those of the files that are what git leaves if it is stopped while it writes their entry."""
    if not entries:
        return set()
    async with _scratch_index(git, entries) as (git, scratch):
        await git.attempt("checkout-index", "--all", f"--prefix={scratch}/whole/")
        return {name for name in entries if _is_start(git.folder, scratch / "whole", name)}


def found_at(folder: Path, name: str) -> os.stat_result | None:
    """What is at that path, if only real folders lead to it."""
    try:
        if all(stat.S_ISDIR(os.lstat(f"{folder}/{parent}").st_mode) for parent in parents(name)):
            return os.lstat(f"{folder}/{name}")
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None


def has_file(folder: Path, name: str) -> bool:
    found = found_at(folder, name)
    return found is not None and not stat.S_ISDIR(found.st_mode)


def stamp(folder: Path, name: str) -> tuple[int, ...]:
    """Give a value that changes when the file at that path does. Empty if there is none."""
    found = found_at(folder, name)
    if not found or stat.S_ISDIR(found.st_mode):
        return ()
    return found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns


def parents(name: str) -> list[str]:
    """The folders that lead to a path, from the top down."""
    parts = name.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts))]


def _is_start(folder: Path, wholes: Path, name: str) -> bool:
    found, whole = found_at(folder, name), found_at(wholes, name)
    if not found or not stat.S_ISREG(found.st_mode):
        return False
    if not found.st_size or not whole or not stat.S_ISREG(whole.st_mode) or found.st_size > whole.st_size:
        return not found.st_size
    part = (folder / name).read_bytes()
    # A person who deletes a file's last lines leaves a line's end. A write stops at a block's.
    cut = found.st_size == whole.st_size or not part.endswith(b"\n") or len(part) % _BLOCK_BYTES == 0
    return cut and (wholes / name).read_bytes().startswith(part)


@contextlib.asynccontextmanager
async def _scratch_index(git: Git, entries: Mapping[str, str]) -> AsyncIterator[tuple[Git, Path]]:
    """Give a git whose index holds only those entries, and the temporary folder that it lies in."""
    with git.scratch() as (git, scratch):
        git = git.with_env(GIT_INDEX_FILE=f"{scratch}/index").with_settings(*_PLAIN_INDEX)
        await git("update-index", "--index-info", stdin="".join(entries.values()))
        yield git, scratch
