"""Writing files so that a crash leaves the old content or the new, by default for our eyes only."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def write_through(path: Path, data: bytes, mode: int = 0o600) -> None:
    with writing_through(path, mode) as file:
        file.write(data)


@contextlib.contextmanager
def writing_through(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            os.fchmod(file.fileno(), mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        # Half a draft would keep the last of a full disk.
        draft.unlink(missing_ok=True)
        raise
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        # Only `held` makes this wait.
        fcntl.flock(folder, fcntl.LOCK_SH)
        draft.replace(path)
        fcntl.flock(folder, fcntl.LOCK_UN)
        # The rename itself survives a power cut only once its folder is synced.
        os.fsync(folder)
    finally:
        os.close(folder)


@contextlib.contextmanager
def held(path: Path) -> Iterator[None]:
    """Every `write_through` into that folder waits. The system ends the hold however the holder dies."""
    path.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
