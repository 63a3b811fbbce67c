"""The daemon on a full disk: it changes nothing, says why, and answers what needs no write."""

import asyncio
import logging

from pinard_core.bus.client import decode
from pinard_core.bus.connection import Msg
from pinard_core.bus.problems import Problems
from pinard_core.daemon import queries
from pinard_core.daemon.commands import NO_ROOM, served
from pinard_core.daemon.context import Daemon
from pinard_core.features.monitoring import daemon as monitoring
from pinard_core.model.commands import Command
from pinard_core.system import disk_space

log = logging.getLogger(__name__)


async def until_there_is_room(daemon: Daemon, problems: Problems, at_least: float) -> None:
    bus, folder = daemon.bus, daemon.vignoble.state
    problems.note("disk", disk_space.lack(folder) or "A disk that Pinard writes to is full. Free some room.")
    arrivals: asyncio.Queue[Msg] = asyncio.Queue()

    async def explain_forever() -> None:
        while True:
            message = await arrivals.get()
            if command := decode(Command, message):
                principal, _ = bus.subjects.sender_in(message.subject)
                answer = served(daemon, principal, command.id) or NO_ROOM
                await bus.connection.announce(bus.subjects.result(principal, command.id), answer.encode())

    # It only overhears them. They stay in their stream, in order, for the daemon that can save.
    overhearing = bus.connection.listen(bus.subjects.command("*", "*"), arrivals.put_nowait)
    async with overhearing, asyncio.TaskGroup() as tasks:
        readers = [duty.run(daemon) for duty in (monitoring.DUTY, queries.DUTY) if duty.run]
        running = [*map(tasks.create_task, [explain_forever(), problems.report_forever(), *readers])]
        await asyncio.sleep(at_least)
        while disk_space.lack(folder):
            await asyncio.sleep(disk_space.LOOK_SECONDS)
        for task in running:
            task.cancel()
    log.info("There is room on the disk again.")
