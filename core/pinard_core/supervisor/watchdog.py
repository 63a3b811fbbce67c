"""Ends a bus whose store has hung, so that the supervisor starts another.

nats-server 2.9 deadlocks at the first write to a full disk. It logs nothing, ignores SIGTERM, and stays so
when room is back. It still takes connections, which tells it from a server that is only paused or slow.
"""

import asyncio
import contextlib

from pinard_core.bus.credentials import DAEMON, connect
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.supervisor import pids
from pinard_core.supervisor.components import BUS
from pinard_core.supervisor.output import Notices
from pinard_core.system import disk_space, processes

_LOOK_SECONDS = 30


async def watch_forever(vignoble: Vignoble, notices: Notices) -> None:
    store = vignoble.state / BUS
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        server = pids.alive(vignoble).get(BUS)
        if not server or not await _has_hung(vignoble):
            continue
        if lack := disk_space.lack(store):
            notices.say(f"The bus can store nothing. {lack}")
        while disk_space.lack(store):
            await asyncio.sleep(disk_space.LOOK_SECONDS)
        if await _has_hung(vignoble) and server.alive:
            notices.say("The bus's store has hung, as it does on a full disk.")
            with contextlib.suppress(PinardError):
                await processes.stop([server], 0)


async def _has_hung(vignoble: Vignoble) -> bool:
    with contextlib.suppress(PinardError, OSError):
        async with connect(vignoble, DAEMON) as bus:
            try:
                await bus.connection.call(bus.connection.jetstream.streams_info)
            except Unavailable:
                return bus.connection.connected
    return False
