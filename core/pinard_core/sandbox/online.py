"""Starting a program in a sandbox that has its own loopback, and a proxy as its way out."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pinard_core.model import network
from pinard_core.model.network import Target
from pinard_core.sandbox import toolchains
from pinard_core.sandbox.bubblewrap import confined
from pinard_core.sandbox.description import LAUNCHER, PYTHON, Sandbox
from pinard_core.sandbox.proxy import Proxy

# Below the ports that the kernel hands out, and no tool's favourite.
_PROXY = Target("127.0.0.1", 31280)


@dataclass(frozen=True)
class Start:
    """How to start the program. It must inherit `descriptors`."""

    argv: Sequence[str]
    env: Mapping[str, str]
    descriptors: tuple[int, ...] = ()


@contextlib.asynccontextmanager
async def online(
    sandbox: Sandbox | None, proxy: Proxy, argv: Sequence[str], env: Mapping[str, str]
) -> AsyncIterator[Start]:
    """The proxy serves the program until the block ends. `argv[0]` is an absolute path."""
    if not sandbox:
        yield Start(argv, env)
        return
    forwards = network.on_loopback(sandbox.hosts)
    addresses = ",".join(f"{network.address_of(host)}:{port}" for host, port in (_PROXY, *forwards))
    ours, theirs = socket.socketpair()
    serving = asyncio.create_task(_serve(ours, proxy, forwards))
    try:
        launcher: tuple[str | Path, ...] = (PYTHON, "-IS", LAUNCHER, str(theirs.fileno()), addresses)
        inside = toolchains.environment(sandbox, env, f"http://{_PROXY.authority}")
        yield Start(confined(sandbox, [*launcher, *argv]), inside, (theirs.fileno(),))
    finally:
        serving.cancel()
        await asyncio.wait([serving])
        ours.close()
        theirs.close()


async def _serve(channel: socket.socket, proxy: Proxy, forwards: Sequence[Target]) -> None:
    loop, sent = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(channel, sent.set)
    try:
        await sent.wait()
    finally:
        loop.remove_reader(channel)
    _, descriptors, _, _ = socket.recv_fds(channel, 1, 1 + len(forwards))
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.socket(fileno=number)) for number in descriptors]
        async with asyncio.TaskGroup() as tasks:
            for listener, forward in zip(listeners, (None, *forwards), strict=True):
                tasks.create_task(proxy.serve(listener, forward))
