"""One supervisor to a vignoble."""

import contextlib
from collections.abc import Iterator

import filelock

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import Refused
from pinard_core.supervisor import pids


class Taken(Refused):
    """Another `up` or `down` has the vignoble."""


@contextlib.contextmanager
def exclusive(vignoble: Vignoble) -> Iterator[None]:
    """Hold the vignoble's lock. The system releases it however the holder dies, and no child inherits it."""
    vignoble.state.mkdir(mode=0o700, exist_ok=True)
    lock = filelock.FileLock(vignoble.state / "up.lock", mode=0o600)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        if pid := pids.running(vignoble).get(pids.UP):
            raise Taken(f"Pinard is running here, as process {pid}. `pinard down` stops it.") from None
        raise Taken("Pinard is starting or stopping here. Try again in a moment.") from None
    try:
        yield
    finally:
        lock.release()
