"""Which of a checkout's files a set-up has read, by their times of access. These calls block."""

import contextlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path


def forget(folder: Path, names: Sequence[str]) -> None:
    """Call it before anything of the project's has run there."""
    for name in names:
        with contextlib.suppress(FileNotFoundError):
            path = f"{folder}/{name}"
            os.utime(path, ns=(0, os.lstat(path).st_mtime_ns), follow_symlinks=False)


def since_forgotten(folder: Path, names: Sequence[str]) -> list[str]:
    """All of them, on a file system that keeps no such times."""
    with tempfile.TemporaryFile(dir=folder.parent, buffering=0) as probe:
        probe.write(b"?")
        os.utime(probe.fileno(), (0, 1))
        os.pread(probe.fileno(), 1, 0)
        if not os.fstat(probe.fileno()).st_atime:
            return list(names)
    return [
        name for name in names if not os.path.lexists(path := f"{folder}/{name}") or os.lstat(path).st_atime
    ]
