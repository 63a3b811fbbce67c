"""A worker's socket. One connection carries one call: a JSON line, a JSON line back, then a receipt."""

import contextlib
import json
import os
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any

Json = dict[str, Any]

VARIABLE = "PINARD_SOCKET"
# In the place of a tool's name, this asks for the list of tools.
LIST = "tools/list"
RECEIPT = b"received\n"
CALL_BYTES = 1024 * 1024

# Longer than a worker takes over any call.
_SECONDS = 55
_moving = threading.Lock()


@contextlib.contextmanager
def short_name(path: str) -> Iterator[str]:
    """A socket's address holds about 100 bytes, so it is named from inside its folder."""
    folder, _, name = path.rpartition("/")
    with _moving, contextlib.chdir(folder):
        yield name


class Call:
    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(_SECONDS)
        self._cancelled = False

    def make(self, tool: str, arguments: object, deliver: Callable[[Json], None]) -> None:
        """`deliver` gets a `status` and a `text`. The receipt follows only if it returns."""
        with self._socket:
            result = self._exchange(json.dumps({"tool": tool, "arguments": arguments}).encode() + b"\n")
            if not self._cancelled:
                deliver(result)
                with contextlib.suppress(OSError):
                    self._socket.sendall(RECEIPT)

    def cancel(self) -> None:
        self._cancelled = True
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _exchange(self, request: bytes) -> Json:
        if not (path := os.environ.get(VARIABLE)):
            text = f"This works only for an agent that Pinard started: {VARIABLE} is not set."
            return {"status": "wrong_usage", "text": text}
        if len(request) > CALL_BYTES:
            return {"status": "refused", "text": "That is over the limit of 1 MB for a call."}
        try:
            with short_name(path) as name:
                self._socket.connect(name)
            self._socket.sendall(request)
            with self._socket.makefile("rb") as answers:
                return dict(json.loads(answers.readline()))
        except (OSError, ValueError) as error:
            cause = error if isinstance(error, OSError) else "it hung up"
            return {"status": "refused", "text": f"The session's worker did not answer: {cause}."}
