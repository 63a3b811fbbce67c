"""`python -IS launcher.py FD ADDRESSES PROGRAM…`: the first program in a sandbox that has a network.

It listens on the sandbox's own loopback, hands those sockets out through FD, and becomes the program.
Pinard accepts their connections from outside, so no process has to stay behind. Every spawn waits for it,
hence the bare imports.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys


def listen(address: str) -> _socket.socket:
    host, _, port = address.rpartition(":")
    listener = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, int(port)))
    except OSError as error:
        sys.exit(f"The sandbox cannot listen on {address}: {error.strerror}.")
    listener.listen(_socket.SOMAXCONN)
    return listener


def main(descriptor: str, addresses: str, *argv: str) -> None:
    listeners = [listen(address) for address in addresses.split(",")]
    numbers = b"".join(listener.fileno().to_bytes(4, sys.byteorder) for listener in listeners)
    outside = _socket.socket(fileno=int(descriptor))
    outside.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)])
    outside.close()
    # Python ignores these, and the program would inherit that.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    try:
        posix.execv(argv[0], argv)
    except OSError as error:
        sys.exit(f"The sandbox cannot run {argv[0]}: {error.strerror}. Add its folder to `sandbox_read`.")


if __name__ == "__main__":
    main(*sys.argv[1:])
