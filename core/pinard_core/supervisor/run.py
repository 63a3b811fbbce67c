"""The supervisor, for `pinard up` and for callers that run it in their own process."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Sequence

from pinard_core import processes
from pinard_core.bus.credentials import Keyring, outside_url
from pinard_core.bus.server import OwnServer
from pinard_core.config import last_good
from pinard_core.config.vignoble import Vignoble
from pinard_core.supervisor import child, components, lock, pids, stopping
from pinard_core.supervisor.components import BUS, Component
from pinard_core.supervisor.keeper import Keeper, keeping
from pinard_core.supervisor.output import Log, Voice

# After this long, whatever is slow to start is named, with the last thing that it wrote.
_EXPLAIN_SECONDS = 10
# After this much longer, the daemon alone is waited for.
_PATIENCE_SECONDS = 20


@contextlib.asynccontextmanager
async def supervised(
    vignoble: Vignoble, show: Callable[[str], None], *, extras: Sequence[Component] | None = None
) -> AsyncIterator[None]:
    """Entered once commands will be served. Leaving stops the components, and no worker.

    `extras` run beside the bus and the daemon: by default, those that other packages provide.
    """
    warnings = [*last_good.load(vignoble).warnings]
    server = None if outside_url(vignoble) else OwnServer(vignoble)
    bus = Component(BUS, server.command()) if server else None
    warnings += () if server else Keyring(vignoble).warnings
    clients = [components.daemon(vignoble), *(components.provided(vignoble) if extras is None else extras)]

    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(lock.exclusive(vignoble))
        pids.record(vignoble, pids.UP, os.getpid())
        stack.callback(pids.forget, vignoble, pids.UP)
        voice = Voice(stack.enter_context(contextlib.closing(Log(vignoble, pids.UP))), show)
        for warning in warnings:
            voice.say(f"Warning: {warning}")
        await stopping.stop_components(vignoble)
        if server and bus:
            await _prepare(vignoble, server, voice)
            keeper = Keeper(vignoble, bus, voice, lambda: _prepare(vignoble, server, voice))
            await stack.enter_async_context(keeping([keeper]))
        keepers = [Keeper(vignoble, component, voice) for component in clients]
        await stack.enter_async_context(keeping(keepers))
        await _until_served(keepers[0], keepers[1:], voice)
        voice.serving = True
        voice.say(_greeting(vignoble, keepers))
        yield


async def _prepare(vignoble: Vignoble, server: OwnServer, voice: Voice) -> None:
    if moved := server.prepare():
        voice.say(f"{moved} Whatever knew the old port is started again.")
        clients = [process for name, process in pids.alive(vignoble).items() if name != pids.UP]
        await processes.stop(clients, child.GRACE_SECONDS)
        await stopping.stop_workers(vignoble)


async def _until_served(daemon: Keeper, others: list[Keeper], voice: Voice) -> None:
    keepers = [daemon, *others]
    if not await _settled(keepers, _EXPLAIN_SECONDS):
        for keeper in keepers:
            if not keeper.settled.is_set():
                voice.say(f"Still waiting for the {keeper.name}. Its last line: {keeper.last_line or 'none'}")
        await _settled(keepers, _PATIENCE_SECONDS)
    await daemon.serving.wait()


async def _settled(keepers: list[Keeper], seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for keeper in keepers:
                await keeper.settled.wait()
            return True
    return False


def _greeting(vignoble: Vignoble, keepers: list[Keeper]) -> str:
    absent = [keeper.name for keeper in keepers if not keeper.serving.is_set()]
    but = "".join(f" The {name} is not serving: see `pinard logs {name}`." for name in absent)
    return f"Pinard is ready in {vignoble.root}.{but}"
