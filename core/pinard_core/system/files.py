"""Writing files so that a crash leaves the old content or the new, and reading them back.

Standard library only, as Aider's bridge uses it. By default only the owner may read what is written.
"""

import contextlib
import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, TypeVar

T = TypeVar("T")


@contextlib.contextmanager
def descriptor_of(path: Path | str, flags: int = os.O_RDONLY, dir_fd: int | None = None) -> Iterator[int]:
    """Open a file or a folder as `os.open` does, and close it after the block."""
    descriptor = os.open(path, flags, dir_fd=dir_fd)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def read_saved(path: Path, parse: Callable[[bytes], T], if_damaged: Exception) -> T | None:
    """The file's parsed content, or None if there is no such file."""
    try:
        return parse(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        raise if_damaged from None


def sync(descriptor: int) -> None:
    """Wait until an open file or folder would survive a power cut."""
    if sys.platform == "darwin":
        # There, fsync stops at the drive's cache. A network volume refuses the full sync.
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_path(path: Path) -> None:
    """Sync a file's content or a folder's names, whoever wrote them."""
    with descriptor_of(path) as descriptor:
        sync(descriptor)


def sync_tree(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        if not path.is_symlink():
            sync_path(path)


def make_folder(path: Path, mode: int = 0o700) -> None:
    """Make a folder and its parents, so that a power cut keeps them."""
    missing = list(takewhile(lambda folder: not folder.is_dir(), (path, *path.parents)))
    if missing:
        path.mkdir(parents=True, exist_ok=True, mode=mode)
    for folder in missing:
        sync_path(folder.parent)


def write_through(path: Path, data: bytes, mode: int = 0o600) -> None:
    with writing_through(path, mode) as file:
        file.write(data)


@contextlib.contextmanager
def writing_through(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    make_folder(path.parent)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            os.fchmod(file.fileno(), mode)
            yield file
            file.flush()
            sync(file.fileno())
    except OSError:
        # Half a draft would keep the last of a full disk.
        draft.unlink(missing_ok=True)
        raise
    with descriptor_of(path.parent) as folder:
        # Only `held` makes this wait.
        fcntl.flock(folder, fcntl.LOCK_SH)
        draft.replace(path)
        fcntl.flock(folder, fcntl.LOCK_UN)
        # The rename itself survives a power cut only once its folder is synced.
        sync(folder)


@contextlib.contextmanager
def held(path: Path) -> Iterator[None]:
    """Make every `write_through` into that folder wait. The system ends the hold however the holder dies."""
    make_folder(path)
    with descriptor_of(path) as folder:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
