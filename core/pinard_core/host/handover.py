"""The worker's end of the FIFO that `spare` writes to."""

import os


def receive(fifo: str) -> bytes:
    """The assignment, or nothing if the daemon has gone or no longer wants this spare."""
    try:
        # A plain open would wait for ever if the daemon died while this process was starting.
        descriptor = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        return b""
    os.set_blocking(descriptor, True)
    with os.fdopen(descriptor, "rb") as pipe:
        return pipe.read()
