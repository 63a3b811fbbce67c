"""Listing the files of a workspace that no commit holds, and telling which of them can be made again."""

import asyncio
import contextlib
import json
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pinard_core.git.runner import Git, unquoted
from pinard_core.git.worktrees import snapshot_of

# No project commits these, so they go from a nested repository too.
_ALWAYS_CACHE = re.compile(r"__pycache__|\.(pytest|mypy|ruff)_cache|\.DS_Store")
_CACHE = re.compile(
    r"node_modules|\.(.*cache|tox|nox|gradle|next|nuxt|svelte-kit|turbo|pnpm-store|coverage|hypothesis)"
    r"|\.aider\.tags\.cache\..*|.*\.(pyc|egg-info|tsbuildinfo)"
)
# Of a virtual environment. Its `src` can hold checkouts that were edited.
_INSTALLED = re.compile(r"bin|etc|include|lib|lib64|man|share|pyvenv\.cfg|CACHEDIR\.TAG|\.gitignore|\.lock")
# git writes these when it only looks.
_REFRESHED = re.compile(r"(.*/)?\.git/(index|FETCH_HEAD)")
_SET_UP = "set-up.json"


class Stamp(NamedTuple):
    """What `lstat` says of a file, a link or a folder."""

    mode: int
    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, found: os.stat_result) -> "Stamp":
        return cls(found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


# By path, with each folder before what it holds.
Files = dict[str, Stamp]
# Each entry of a tree or an index: its fields, and its path.
Listing = list[tuple[str, str]]


@dataclass
class Inventory:
    """All in a checkout that a commit lacks, except caches."""

    # Outside any nested repository.
    loose: Files = field(default_factory=dict)
    # By the folder of each nested repository or submodule.
    nested: dict[str, Files] = field(default_factory=dict)


def contents(files: Mapping[str, Stamp]) -> Files:
    """Leave out the folders."""
    return {name: stamp for name, stamp in files.items() if not stamp.is_folder}


def new_since(set_up: Mapping[str, Stamp], files: Files) -> Files:
    return {name: stamp for name, stamp in files.items() if set_up.get(name) != stamp}


def is_altered(set_up: Mapping[str, Stamp], folder: str, files: Files) -> bool:
    """Whether a nested repository differs from what set-up made by more than added files."""
    made = {name: stamp for name, stamp in set_up.items() if name.startswith(f"{folder}/")}
    differing = {name for name, _ in made.items() ^ contents(files).items() if not _REFRESHED.fullmatch(name)}
    return not made or any(name in made or ".git" in name.split("/") for name in differing)


async def names_in(git: Git, *listing: str) -> Listing:
    """Run `ls-tree` or `ls-files --stage`. A path may have any bytes."""
    return [(fields, unquoted(path)) for fields, path in await git.entries(*listing)]


def take(path: Path, tree: Listing, hidden: Set[str] = frozenset()) -> Inventory:
    """List what a checkout has beyond a tree, which may have missed changes to `hidden` files. It blocks."""
    submodules = {name for fields, name in tree if fields.startswith("160000")}
    held = {name for _, name in tree} - submodules - hidden
    found, tracked = Inventory(), {""}
    for _, name in tree:
        while (name := name.rpartition("/")[0]) not in tracked:
            tracked.add(name)

    def visit(descriptor: int, folder: str, entries: Mapping[str, os.DirEntry[str]]) -> None:
        for base, entry in entries.items():
            name, is_folder = f"{folder}/{base}" if folder else base, entry.is_dir(follow_symlinks=False)
            if name == ".git" or (name in held and not is_folder):
                continue
            cached = _CACHE.fullmatch(base) or _is_cache(base, () if folder in tracked else entries)
            cached = cached and name not in tracked and name not in submodules and name not in hidden
            if not is_folder:
                if not cached:
                    _add(found.loose, name, entry)
                continue
            with _listed(base, descriptor) as (inner, within):
                if name in tracked:
                    visit(inner, name, within)
                elif base == ".git" or ".git" in within or name in submodules:
                    _add(files := found.nested.setdefault(name, {}), name, entry)
                    _add_all(files, inner, name, within, _cached_in_nested)
                elif cached:
                    visit_cache(inner, name, within)
                else:
                    _add(found.loose, name, entry)
                    visit(inner, name, within)

    def visit_cache(descriptor: int, folder: str, entries: Mapping[str, os.DirEntry[str]]) -> None:
        """Look only for a package that someone has replaced with a checkout of it."""
        for base, entry in entries.items():
            if not entry.is_dir(follow_symlinks=False):
                continue
            if base.startswith("@"):
                with _listed(base, descriptor) as (inner, within):
                    visit_cache(inner, f"{folder}/{base}", within)
            elif os.access(f"{base}/.git/HEAD", os.F_OK, dir_fd=descriptor):
                visit(descriptor, folder, {base: entry})

    with _listed(path) as (top, entries):
        visit(top, "", entries)
    return found


def under(path: Path, skipped: Callable[[str], object]) -> Files:
    """All in a folder, but for the paths that are `skipped`. It blocks."""
    files: Files = {}
    with _listed(path) as (top, entries):
        _add_all(files, top, "", entries, lambda name, _: skipped(name))
    return files


def _is_cache(base: str, beside: Collection[str]) -> bool:
    if "pyvenv.cfg" in beside:
        return bool(_INSTALLED.fullmatch(base))
    return "CACHEDIR.TAG" in beside or bool(_ALWAYS_CACHE.fullmatch(base))


def _cached_in_nested(name: str, beside: Collection[str]) -> bool:
    parts = name.split("/")
    return ".git" not in parts and _is_cache(parts[-1], () if ".git" in beside else beside)


def _add(files: Files, name: str, entry: os.DirEntry[str]) -> None:
    """A socket or a pipe holds nothing."""
    # A backup lists a workspace that is in use.
    with contextlib.suppress(FileNotFoundError):
        stamp = Stamp.of(entry.stat(follow_symlinks=False))
        if stat.S_IFMT(stamp.mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            files[name] = stamp


def _add_all(
    files: Files,
    descriptor: int,
    folder: str,
    entries: Mapping[str, os.DirEntry[str]],
    skipped: Callable[[str, Collection[str]], object],
) -> None:
    for base, entry in entries.items():
        if not skipped(name := f"{folder}/{base}" if folder else base, entries):
            _add(files, name, entry)
            if entry.is_dir(follow_symlinks=False):
                with _listed(base, descriptor) as (inner, within):
                    _add_all(files, inner, name, within, skipped)


@contextlib.contextmanager
def _listed(name: str | Path, parent: int | None = None) -> Iterator[tuple[int, dict[str, os.DirEntry[str]]]]:
    """A folder's descriptor and entries. An agent may have put a link anywhere, and none is followed."""
    descriptor = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield descriptor, {entry.name: entry for entry in os.scandir(descriptor)}
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def opened(path: Path, stamp: Stamp) -> Iterator[BinaryIO]:
    """Open the very file that was listed."""
    with os.fdopen(os.open(path, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if os.fstat(file.fileno()).st_ino != stamp.inode:
            raise OSError(0, "It was replaced meanwhile", str(path))
        yield file


async def note_set_up(git: Git) -> None:
    """Record what set-up has made in a new checkout. It can make that again, so removal need not save it."""
    path = git.folder
    found = await asyncio.to_thread(take, path, await names_in(git, "ls-files", "--stage"))
    made = contents(found.loose)
    for files in found.nested.values():
        made |= contents(files)
    snapshot_of(path).mkdir(exist_ok=True)
    (snapshot_of(path) / _SET_UP).write_text(json.dumps(made))


def set_up_of(path: Path) -> Files:
    """Read what set-up made. With no readable record, nothing is taken to be set-up's."""
    try:
        made = json.loads((snapshot_of(path) / _SET_UP).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return {name: Stamp(*fields) for name, fields in made.items()}
