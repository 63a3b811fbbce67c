"""What stands in the way of a change to a checkout: anything there that git does not have."""

import asyncio
import os
import stat
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from pinard_core.git.checkouts import changes as paths
from pinard_core.git.checkouts.changes import Change, found_at, has_file, is_file, parents
from pinard_core.git.runner import Git
from pinard_core.model.errors import Refused
from pinard_core.model.text import clip

_NAMED = 10


class Blocked(Refused):
    """Nothing was changed, and the same step will work once a person has cleared the way."""


async def in_the_way(git: Git, changes: Sequence[Change], head: str) -> list[str]:
    """Say what the changes would overwrite. The index counts too, if `head` is given."""
    folder = git.folder
    names, present = await asyncio.to_thread(_look, folder, changes)
    edited, staged = await asyncio.gather(paths.edited(git, present), _staged(git, head))
    if conflicts := [name for name, letter in staged.items() if letter == "U"]:
        return [f"Files in {folder} have conflicts: {_listed(conflicts)}. Resolve them."]
    names |= edited | _overlapping(staged, {change.name for change in changes})
    return [uncommitted(folder, names)] if names else []


def uncommitted(folder: Path, names: Collection[str]) -> str:
    return f"Files in {folder} that git does not have are in the way: {_listed(names)}. Move or commit them."


def untracked(folder: Path, changes: Sequence[Change]) -> set[str]:
    """The files, links, folders and repositories in the way that the old tree does not have."""
    leaving = {change.name for change in changes if is_file(change.old)}
    by_folded = {_folded(name): name for name in leaving}

    def leaves(name: str) -> bool:
        if name in leaving:
            return True
        # Where case does not count, a file that is renamed from `a` to `A` is found under both names.
        twin = by_folded.get(_folded(name))
        return twin is not None and paths.stamp(folder, twin) == paths.stamp(folder, name)

    @cache
    def bars(parent: str, adding: bool) -> bool:
        if has_file(folder, parent):
            return not leaves(parent)
        return adding and found_at(folder, f"{parent}/.git") is not None

    def obstacle(change: Change) -> str:
        if parent := next((each for each in parents(change.name) if bars(each, not change.old)), ""):
            return parent
        if not (found := found_at(folder, change.name)):
            return ""
        if not stat.S_ISDIR(found.st_mode):
            return "" if leaves(change.name) else change.name
        # Git leaves a submodule's folder as it is.
        stays = not is_file(change.new or change.old)
        return "" if stays or all(map(leaves, _files_under(folder, change.name))) else f"{change.name}/"

    return set(filter(None, map(obstacle, changes)))


def _look(folder: Path, changes: Sequence[Change]) -> tuple[set[str], dict[str, str]]:
    try:
        present = {c.name: c.old for c in changes if is_file(c.old) and has_file(folder, c.name)}
        return untracked(folder, changes), present
    except OSError as error:
        raise Blocked(f"Could not look at {error.filename}: {error.strerror}. Mend or move it.") from error


async def _staged(git: Git, head: str) -> dict[str, str]:
    return await paths.staged_since(git, head) if head else {}


def _overlapping(staged: Collection[str], changed: set[str]) -> set[str]:
    folders = {parent for name in changed for parent in parents(name)} if staged else set()
    return {name for name in staged if name in folders or not changed.isdisjoint((name, *parents(name)))}


def _files_under(folder: Path, name: str) -> Iterator[str]:
    with os.scandir(folder / name) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _files_under(folder, f"{name}/{entry.name}")
            else:
                yield f"{name}/{entry.name}"


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def _listed(names: Collection[str]) -> str:
    shown = [clip(os.fsencode(name).decode(errors="replace"), 100) for name in sorted(names)[:_NAMED]]
    return ", ".join(shown) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
