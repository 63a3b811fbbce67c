"""Which processes a vignoble runs, kept on disk for other commands, and the lock on its supervisor."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import Refused
from pinard_core.system.files import write_through
from pinard_core.system.processes import Process

# The supervisor's own name, among those of its components.
UP = "up"


class Taken(Refused):
    """Another `up` or `down` has the vignoble."""


@contextlib.contextmanager
def exclusive(vignoble: Vignoble) -> Iterator[None]:
    """Hold the vignoble's lock. The system releases it however the holder dies, and no child inherits it."""
    # Not at the top, as `pinard status` only reads the pids.
    import filelock

    vignoble.state.mkdir(mode=0o700, exist_ok=True)
    lock = filelock.FileLock(vignoble.state / "up.lock", mode=0o600)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        if pid := running(vignoble).get(UP):
            raise Taken(f"Pinard is running here, as process {pid}. `pinard down` stops it.") from None
        raise Taken("Pinard is starting or stopping here. Try again in a moment.") from None
    try:
        yield
    finally:
        lock.release()


def _folder(vignoble: Vignoble) -> Path:
    return vignoble.state / "pids"


def record(vignoble: Vignoble, name: str, pid: int) -> None:
    if process := Process.find(pid):
        write_through(_folder(vignoble) / f"{name}.json", json.dumps(asdict(process)).encode())


def forget(vignoble: Vignoble, name: str) -> None:
    (_folder(vignoble) / f"{name}.json").unlink(missing_ok=True)


def record_supervisor(vignoble: Vignoble) -> None:
    record(vignoble, UP, os.getpid())
    # For other programs. Pinard trusts only the record, which tells a reused pid from its own.
    write_through(_plain_file(vignoble), f"{os.getpid()}\n".encode())


def forget_supervisor(vignoble: Vignoble) -> None:
    _plain_file(vignoble).unlink(missing_ok=True)
    forget(vignoble, UP)


def _plain_file(vignoble: Vignoble) -> Path:
    return vignoble.state / "daemon.pid"


def alive(vignoble: Vignoble) -> dict[str, Process]:
    found = {}
    for file in sorted(_folder(vignoble).glob("*.json")):
        try:
            process = Process(**json.loads(file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            # Gone since the listing, or damaged: either way it names no process.
            continue
        if process.alive:
            found[file.stem] = process
    return found


def running(vignoble: Vignoble) -> dict[str, int]:
    """Pids by name (`up`, `bus`, `daemon`, `bot`), of only those processes that were just seen alive."""
    return {name: process.pid for name, process in alive(vignoble).items()}
