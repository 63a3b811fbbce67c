"""Starting a program in a sandbox that has its own loopback, and a proxy as its way out."""

import asyncio
import contextlib
import secrets
import socket
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from pinard_core.config import sandbox as network
from pinard_core.config.sandbox import Target
from pinard_core.sandbox import srt, toolchains
from pinard_core.sandbox.command import confined
from pinard_core.sandbox.description import LAUNCHER, PYTHON, Sandbox
from pinard_core.sandbox.proxy import Proxy, basic
from pinard_core.system.service import cancel, readable

# Below the ports that the kernel hands out, and no tool's favourite.
_PROXY = Target("127.0.0.1", 31280)
_Server = Callable[[], Coroutine[None, None, None]]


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
    """Yield how to start the program, and serve its proxy until the block ends. `argv[0]` is absolute."""
    if not sandbox:
        yield Start(argv, env)
        return
    connect = _on_own_loopback if sandbox.mounts else _on_shared_loopback
    with contextlib.ExitStack() as sockets:
        start, serve = connect(sandbox, proxy, Start(argv, env), sockets)
        serving = asyncio.create_task(serve())
        try:
            yield start
        finally:
            await cancel(serving)


def _on_own_loopback(
    sandbox: Sandbox, proxy: Proxy, start: Start, sockets: contextlib.ExitStack
) -> tuple[Start, _Server]:
    forwards = network.on_loopback(sandbox.hosts)
    addresses = ",".join(f"{network.address_of(host)}:{port}" for host, port in (_PROXY, *forwards))
    ours, theirs = map(sockets.enter_context, socket.socketpair())
    argv = confined(sandbox, [PYTHON, "-IS", LAUNCHER, str(theirs.fileno()), addresses, *start.argv])
    env = toolchains.environment(sandbox, start.env, f"http://{_PROXY.authority}")
    return Start(argv, env, (theirs.fileno(),)), partial(_serve, ours, proxy, forwards)


def _on_shared_loopback(
    sandbox: Sandbox, proxy: Proxy, start: Start, sockets: contextlib.ExitStack
) -> tuple[Start, _Server]:
    """Any process can reach the proxy, so it takes a password. `PORT` is one that no other session has."""
    listener, password = sockets.enter_context(socket.create_server(("127.0.0.1", 0))), secrets.token_hex(16)
    proxy.credential, port = basic(srt.USER, password), listener.getsockname()[1]
    env = toolchains.environment(sandbox, start.env, f"http://{srt.USER}:{password}@127.0.0.1:{port}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        env |= {srt.PASSWORD: password, "PORT": str(free.getsockname()[1])}
    return Start(confined(sandbox, start.argv, port), env), partial(proxy.serve, listener)


async def _serve(channel: socket.socket, proxy: Proxy, forwards: Sequence[Target]) -> None:
    await readable(channel.fileno())
    _, descriptors, _, _ = socket.recv_fds(channel, 1, 1 + len(forwards))
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.socket(fileno=number)) for number in descriptors]
        async with asyncio.TaskGroup() as tasks:
            for listener, forward in zip(listeners, (None, *forwards), strict=True):
                tasks.create_task(proxy.serve(listener, forward))
