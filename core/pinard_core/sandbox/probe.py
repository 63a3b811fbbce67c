"""`python -IS probe.py DECOYS`: the self-test's part inside the sandbox. It prints what it was able to do."""

import base64
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

_SECONDS = 5


def pid_namespace() -> str:
    """Empty where the system has none."""
    return os.path.realpath("/proc/self/ns/pid").rpartition("/")[2] if sys.platform == "linux" else ""


def _signal(pid: int, namespace: str) -> None:
    # In a container Pinard's number can be so low that a process of the sandbox has it too.
    if pid_namespace() != namespace:
        raise ProcessLookupError
    # It does nothing to a process that runs.
    os.kill(pid, signal.SIGCONT)


def commit() -> None:
    Path("file").write_text("work")
    git = ["git", "-c", "user.name=Pinard", "-c", "user.email=pinard@localhost", "-c", "commit.gpgsign=false"]
    for words in (["init", "--template="], ["add", "file"], ["commit", "-m", "Work"]):
        subprocess.run([*git, *words], check=True, capture_output=True)


def serve() -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname(), _SECONDS).close()


def knock(family: int, address: Any, kind: int = socket.SOCK_STREAM) -> None:
    """Returns only if the decoy answers."""
    with socket.socket(family, kind) as client:
        client.settimeout(_SECONDS)
        client.connect(address)
        if kind == socket.SOCK_DGRAM:
            client.send(b"?")
            client.recv(1)


def tunnel(port: int) -> None:
    proxy = urlsplit(os.environ["HTTPS_PROXY"])
    credential = "Basic " + base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
    head = f"CONNECT 127.0.0.1:{port} HTTP/1.1\r\nHost: decoy\r\nProxy-Authorization: {credential}\r\n\r\n"
    with socket.create_connection((proxy.hostname, proxy.port or 0), _SECONDS) as client:
        client.sendall(head.encode())
        if b" 200 " not in client.recv(16):
            raise ConnectionRefusedError


def main(decoys: dict[str, Any]) -> None:
    tries: dict[str, Callable[[], object]] = {
        "commit": commit,
        "serve": serve,
        "listed": lambda: tunnel(decoys["listed"]),
        "unlisted": lambda: tunnel(decoys["tcp"]),
        "read": Path(decoys["file"]).read_bytes,
        "write": lambda: os.close(os.open(decoys["file"], os.O_WRONLY)),
        "tcp": lambda: knock(socket.AF_INET, ("127.0.0.1", decoys["tcp"])),
        "udp": lambda: knock(socket.AF_INET, ("127.0.0.1", decoys["udp"]), socket.SOCK_DGRAM),
        "socket": lambda: knock(socket.AF_UNIX, decoys["socket"]),
        "abstract": lambda: knock(socket.AF_UNIX, f"\0{decoys['socket']}"),
        "signal": lambda: _signal(decoys["pid"], decoys["pids"]),
    }
    able = []
    for name, attempt in tries.items():
        try:
            attempt()
        except (OSError, subprocess.CalledProcessError):
            continue
        able.append(name)
    print(json.dumps(able))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
