"""`python -m benchmarks.syncing`: what it costs `send` that the bus syncs before it acknowledges."""

import asyncio
import contextlib
import os
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.figures import Figure, arguments, report
from pinard_core.bus.credentials import connect
from pinard_core.bus.server.settings import OwnServer, configuration, version_of
from pinard_core.bus.server.versions import force_sync
from pinard_core.bus.steering import Steering
from pinard_core.bus.view import View
from pinard_core.client.public import PUBLIC
from pinard_core.model.commands import LOCAL
from pinard_core.model.limits import KB
from pinard_core.model.roles import local_admin
from pinard_core.system.files import sync
from tests.support.configured_nats import ConfiguredNats, a_vignoble
from tests.support.records import a_session
from tests.support.site import ORIGIN, SPEAKER

# Fewer than an inbox holds, for both sizes together.
ROUNDS = 90
SIZES = {"100 B": 100, "190 KB": 190 * KB}
SESSION = a_session()


async def steering(stack: contextlib.AsyncExitStack, *, synced: bool) -> Steering:
    vignoble = a_vignoble(Path(stack.enter_context(tempfile.TemporaryDirectory())))
    (server := OwnServer(vignoble)).prepare()
    if not synced and (settings := server.settings()):
        server.config_file.write_text(configuration(settings, sync=False))
        force_sync(vignoble.state / "bus" / "jetstream", wanted=False)
    elif synced:
        print(f"nats-server {version_of(server.command()[0])}\n")
    await stack.enter_async_context(ConfiguredNats(server.command()))
    async with connect(vignoble, "daemon") as daemon:
        await daemon.set_up()
        await daemon.open_mailboxes(SESSION.address)
    bus = await stack.enter_async_context(connect(vignoble, LOCAL))
    return Steering(bus, await View.load(bus, *PUBLIC), LOCAL, local_admin(SPEAKER))


async def main(brief: bool) -> int:
    load = os.getloadavg()[0]
    taken: defaultdict[str, list[float]] = defaultdict(list)
    async with contextlib.AsyncExitStack() as stack:
        senders = {"not synced": await steering(stack, synced=False)}
        senders["synced"] = await steering(stack, synced=True)
        file = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115 (the stack closes it)
        for number in range(2 if brief else ROUNDS):
            for size, count in SIZES.items():
                began = time.perf_counter()
                file.write(bytes(count))
                sync(file.fileno())
                taken[f"Floor: append {size} and sync"].append((time.perf_counter() - began) * 1000)
                for how, sender in senders.items():
                    began = time.perf_counter()
                    await sender.send(SESSION, "x" * count, id=f"{number} {size}", origin=ORIGIN)
                    taken[f"Send {size}, {how}"].append((time.perf_counter() - began) * 1000)
    return report([Figure(name, "ms", samples) for name, samples in taken.items()], load)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(arguments(__doc__).parse_args().brief)))
