"""A full disk: telling its error from others, and finding out whether there is room."""

import contextlib
import errno
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pinard_core.model.limits import MB

# More than most writes need, so that work does not resume for a moment and stop again.
_ENOUGH = 1 * MB
# No disk announces that it has room.
LOOK_SECONDS = 1


def ran_out(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(ran_out, error.exceptions))
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextlib.contextmanager
def unless_full() -> Iterator[None]:
    """Ignore a full disk in this block, for a write that can be done without."""
    try:
        yield
    except OSError as error:
        if not ran_out(error):
            raise


def lack(folder: Path) -> str:
    """A message if the disk is full, or "". It writes, as a count of free blocks misses quotas and inodes."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(_ENOUGH))
    except OSError as error:
        if ran_out(error):
            return f"The disk that holds {folder} is full. Free some room, and Pinard goes on by itself."
    return ""
