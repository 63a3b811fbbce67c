"""The snapshot: a folder beside a workspace, with hard links to the git and LFS objects that it borrows.

The links keep each object alive whatever the user prunes. They share their content with the user's
repository, so a sandbox may only read the snapshot. Pinard keeps its notes on the workspace there too.
"""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

_PACKED = re.compile(r"(?!tmp|\.).*\.(pack|promisor|rev|idx)")
_LOOSE = re.compile(r"[0-9a-f]+")
_PASSES = 5
# As deep as git follows alternates.
_DEPTH = 5


def link(git_folder: Path, lfs: Path, snapshot: Path) -> None:
    """Add the objects that the snapshot lacks. It blocks."""
    (snapshot / "objects").mkdir(parents=True, exist_ok=True)
    for passes_left in reversed(range(_PASSES)):
        try:
            for objects in _with_alternates(git_folder / "objects", _DEPTH):
                # Loose ones first: a `git gc` that runs meanwhile packs an object before it deletes it.
                for folder in _folders(objects):
                    _link_files(folder, snapshot / "objects" / folder.name, _LOOSE)
                _link_files(objects / "pack", snapshot / "objects/pack", _PACKED)
            for outer in _folders(lfs / "objects"):
                for folder in _folders(outer):
                    _link_files(folder, snapshot / "lfs" / folder.relative_to(lfs), _LOOSE)
        except FileNotFoundError:
            if not passes_left:
                raise
        else:
            return


def _with_alternates(objects: Path, depth: int) -> Iterator[Path]:
    yield objects
    if depth and (listed := objects / "info/alternates").is_file():
        for line in listed.read_text().splitlines():
            if line and not line.startswith("#"):
                yield from _with_alternates(objects / line, depth - 1)


def _folders(parent: Path) -> list[Path]:
    return [parent / name for name in _names(parent) if len(name) == 2]


def _names(folder: Path) -> set[str]:
    return set(os.listdir(folder)) if folder.is_dir() else set()  # noqa: PTH208 (a Path each is slow)


def _link_files(source: Path, to: Path, wanted: re.Pattern[str]) -> None:
    if missing := [*filter(wanted.fullmatch, _names(source) - _names(to))]:
        to.mkdir(parents=True, exist_ok=True)
    # git sees a pack by its index, so that goes last.
    for name in sorted(missing, key=lambda name: name.endswith(".idx")):
        try:
            os.link(f"{source}/{name}", f"{to}/{name}")
        except OSError:
            # Another file system, or another user's file.
            shutil.copyfile(source / name, draft := to / f"tmp_{name}")
            draft.replace(to / name)
