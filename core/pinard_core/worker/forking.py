"""The fork server: one process does the imports, and each worker is a fork that shares its memory.

The server never sees an assignment, so it has no secret to pass on. It ends when its standard input does,
which is when its daemon has gone. The workers go on.
"""

import contextlib
import os
import select
import signal
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

from pinard_core.model.limits import KB

OPTION = "--fork-server"


@dataclass(frozen=True)
class Birth:
    """What a worker starts with."""

    fifo: str
    # A forked worker's connection to its pane's holder.
    holder: int | None = None


def pid_file(fifo: Path) -> Path:
    """Where a forked worker says who it is, before it opens the FIFO."""
    return fifo.with_suffix(".pid")


def become_worker() -> Birth:
    """Return in a process that is to be one worker: this one or, for a fork server, each of its forks."""
    match sys.argv[1:]:
        case [fifo]:
            return Birth(fifo)
        case [option, descriptor] if option == OPTION:
            with socket.socket(fileno=int(descriptor)) as listener:
                holder = _fork_for_each(listener)
            return _take_over(holder)
    sys.exit("Workers are started by `pinard up`.")


def _fork_for_each(listener: socket.socket) -> socket.socket:
    """Return only in a fork, with the connection that it was made for."""
    signal.signal(signal.SIGCHLD, _reap)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        holder, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.setsid()
            return holder
        holder.close()
    sys.exit()


def _reap(*_: object) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _take_over(holder: socket.socket) -> Birth:
    """Take the holder's terminal or log in the place of the server's own descriptors."""
    _, descriptors, _, _ = socket.recv_fds(holder, 1, 3)
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    name = b""
    while b"\0" not in name:
        name += holder.recv(4 * KB) or sys.exit()
    fifo = os.fsdecode(name.partition(b"\0")[0])
    pid_file(Path(fifo)).write_text(str(os.getpid()))
    return Birth(fifo, holder.detach())
