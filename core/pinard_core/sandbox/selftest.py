"""Whether this machine can confine. Only a trial tells: kernels and containers refuse in many ways.

It starts a probe as it would an agent, among decoys of its own: a file, some sockets and a process.
"""

import asyncio
import contextlib
import json
import os
import socket
import sys
import tempfile
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from pinard_core.config.schema import Shared
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.remote.hosts import is_sandboxed
from pinard_core.model.text import headline
from pinard_core.sandbox import needs
from pinard_core.sandbox.description import PYTHON
from pinard_core.sandbox.online import online
from pinard_core.sandbox.probe import pid_namespace
from pinard_core.sandbox.proxy import Proxy
from pinard_core.system.processes import Finished, run

_PROBE = Path(__file__).resolve().with_name("probe.py")
_SECONDS = 60
# After which a failure is tried again, as someone may have mended its cause.
_AGAIN_SECONDS = 60
_NEEDED = {"commit": "commit in its workspace", "serve": "serve on loopback", "listed": "reach a listed host"}
_FORBIDDEN = {
    "read": "read a file outside",
    "write": "write a file outside",
    "unlisted": "reach an unlisted host",
    "tcp": "connect to a port outside",
    "udp": "send to a port outside",
    "socket": "connect to a socket outside",
    "abstract": "connect to an abstract socket",
    "signal": "signal a process outside",
}
_NAMESPACES = (
    "Allow user namespaces: Ubuntu 24.04 needs AppArmor's profile for bwrap, and Docker forbids them, "
    "as docs/sandbox.md explains."
)

# By the PATH that it was tried with: when, and the obstacle.
_known: dict[str, tuple[float, str]] = {}


async def obstacle(env: Mapping[str, str]) -> str:
    """Why this machine cannot confine, with the fix, or "" if it can."""
    key = env.get("PATH", "")
    if key not in _known or (_known[key][1] and time.monotonic() > _known[key][0] + _AGAIN_SECONDS):
        try:
            cause = await _try(env)
        except (PinardError, OSError) as error:
            cause = str(error)
        _known[key] = time.monotonic(), cause and f"This machine cannot confine agents. {cause}"
    return _known[key][1]


def verdict(probe: Finished, excused: Collection[str]) -> str:
    try:
        able = set(json.loads(probe.output)) - set(excused)
    except ValueError:
        return f"The sandbox did not start ({headline(probe.errors, 300)}). {_NAMESPACES}"
    wrong = [f"could {action}" for name, action in _FORBIDDEN.items() if name in able]
    wrong += [f"could not {action}" for name, action in _NEEDED.items() if name not in able]
    return f"In a trial, a confined program {', and '.join(wrong)}. See docs/sandbox.md." if wrong else ""


async def _try(env: Mapping[str, str]) -> str:
    with contextlib.ExitStack() as stack:
        # Not under TMPDIR, which can be too long for a socket's address.
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="pinard-", dir="/tmp"))
        folder = Path(scratch).resolve()
        (workspace := folder / "workspace").mkdir()
        decoys, sandbox = _lay_decoys(folder, stack), needs.bare(env, workspace)
        sandbox = sandbox.but(own_home=folder / "home", read=(*sandbox.read, _PROBE))
        proxy = Proxy([f"127.0.0.1:{decoys['listed']}"], {})
        argv = [str(PYTHON), "-IS", str(_PROBE), json.dumps(decoys)]
        async with online(sandbox, proxy, argv, {"PATH": env.get("PATH", os.defpath)}) as start:
            probe = await run(
                start.argv, cwd=workspace, env=start.env, inherit=start.descriptors, within=_SECONDS
            )
    # A sandbox that shares the loopback cannot serve on it and be kept from it too.
    return verdict(probe, () if sandbox.mounts else ("tcp", "udp"))


def _lay_decoys(folder: Path, stack: contextlib.ExitStack) -> dict[str, object]:
    def bound(address: object, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM) -> socket.socket:
        decoy = stack.enter_context(socket.socket(family, kind))
        decoy.bind(address)  # type: ignore[arg-type]
        if kind == socket.SOCK_STREAM:
            decoy.listen()
        return decoy

    (decoys := folder / "decoys").mkdir()
    (decoys / "file").write_text("A decoy.")
    path, anywhere = str(decoys / "socket"), ("127.0.0.1", 0)
    for address in (path, f"\0{path}") if sys.platform == "linux" else (path,):
        bound(address, socket.AF_UNIX)
    udp, loop = bound(anywhere, kind=socket.SOCK_DGRAM), asyncio.get_running_loop()
    loop.add_reader(udp, lambda: udp.sendto(*udp.recvfrom(1)))
    stack.callback(loop.remove_reader, udp)
    ports = {"listed": bound(anywhere), "tcp": bound(anywhere), "udp": udp}
    found: dict[str, object] = {name: decoy.getsockname()[1] for name, decoy in ports.items()}
    return found | {"file": str(decoys / "file"), "socket": path, "pid": os.getpid(), "pids": pid_namespace()}


async def confines(settings: Shared, env: Mapping[str, str]) -> bool:
    """Whether to confine. `sandbox: true` says yes even where it cannot be had, and `require` refuses."""
    return is_sandboxed(settings.confinement, able=not (settings.confinement and await obstacle(env)))


async def require(env: Mapping[str, str]) -> None:
    if cause := await obstacle(env):
        raise Refused(f"{cause} Or set `sandbox: false` in vignes.yaml, and spawn a new session.")
