"""Noticing that the bus has lost its store. The streams that replace it count from 1 again."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from pinard_core.bus.client import Bus
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.system.files import write_through
from pinard_core.system.service import retry_forever, woken

# A lost store means a reconnect. Streams that someone deletes do not.
_LOOK_SECONDS = 30
_LOST = "The bus has lost its store, so this must start again."


def view_stream(bus: Bus) -> str:
    """The view's stream, which stands for the store: each vignoble has one, and any surface may read it."""
    return str(bus.view.stream.name)


@contextlib.asynccontextmanager
async def on_one_store(bus: Bus) -> AsyncIterator[None]:
    """Wait for a store, and end the block with an error if that one is lost, and the cursors with it."""
    connection, stream = bus.connection, view_stream(bus)
    await retry_forever(bus.view.revision)
    ours = await retry_forever(partial(connection.identity, stream))
    doubt = asyncio.Event()

    async def vouch() -> None:
        if await connection.identity(stream) != ours:
            doubt.set()
            raise Unavailable(_LOST)

    async def watch() -> None:
        while True:
            await woken(doubt, _LOOK_SECONDS)
            if await retry_forever(partial(connection.identity, stream)) != ours:
                return lease.reschedule(0)

    watching = asyncio.create_task(watch())
    connection.vouch = vouch
    try:
        with connection.on_reconnect(doubt.set):
            async with asyncio.timeout(None) as lease:
                yield
    except TimeoutError:
        if lease.expired():
            raise PinardError(_LOST) from None
        raise
    finally:
        watching.cancel()
        connection.vouch = None


@contextlib.asynccontextmanager
async def meeting(bus: Bus, stream: str, memory: Path) -> AsyncIterator[bool]:
    """Whether that stream has replaced the one in the file. It says so until the block has run to its end."""
    present = (await retry_forever(partial(bus.connection.identity, stream)) or "").encode()
    known = memory.read_bytes() if memory.exists() else None
    yield known not in (None, present)
    if known != present:
        write_through(memory, present)
