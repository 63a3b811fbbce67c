"""`python -IS pane_holder.py SOCKET FIFO`: what a runtime starts in the place of a forked worker.

It hands its terminal to the fork server, and stays for as long as the worker that is forked for it. Their
connection ends when either does. Every worker waits for this program, hence the bare imports.
"""

import _socket
import posix
import sys

# A shell takes a tenth of Python's memory. The terminal's keys signal it, and it passes each on as a line.
_HOLD = """trap 'key=1; echo >&0' INT QUIT TSTP; while key=; read -r _; [ "$key" ]; do :; done"""


def main(server: str, fifo: str) -> None:
    folder, _, name = server.rpartition("/")
    connection = _socket.socket(_socket.AF_UNIX)
    descriptors = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
    try:
        # A socket's address holds about 100 bytes, so it is named from inside its folder.
        posix.chdir(folder)
        connection.connect(name)
        connection.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
        connection.sendall(fifo.encode(errors="surrogateescape") + b"\0")
    except OSError:
        # The server has ended, and its log says why.
        sys.exit(1)
    posix.dup2(connection.fileno(), 0)
    posix.execv("/bin/sh", ["sh", "-c", _HOLD, "pinard-pane", fifo])


if __name__ == "__main__":
    main(*sys.argv[1:])
