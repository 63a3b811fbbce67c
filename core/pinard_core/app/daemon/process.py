"""The daemon as a process: it takes its lock, and puts the duties together."""

import asyncio
import contextlib
import logging
import sys
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path

from pinard_core.app.daemon import standby, store_loss
from pinard_core.app.daemon.duties import DUTIES
from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import DAEMON, Keyring, connect, outside_url
from pinard_core.bus.problems import Problems
from pinard_core.bus.server.versions import check_outside
from pinard_core.bus.store_loss import on_one_store
from pinard_core.client.records import open_store
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.daemon import reload
from pinard_core.daemon.alerts import Alerts
from pinard_core.daemon.commands import Commands
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.forges import Forges
from pinard_core.daemon.links import Links
from pinard_core.daemon.publisher import Publisher
from pinard_core.daemon.routing import Router
from pinard_core.features.conductors.daemon import roster
from pinard_core.features.grants.model import Grant, hosts_in
from pinard_core.features.importing import daemon as go_import
from pinard_core.host.interface import Host
from pinard_core.host.local import sole_host
from pinard_core.model.errors import ConfigError
from pinard_core.model.text import Redactor, secrets_in
from pinard_core.store.records import Store
from pinard_core.system import disk_space
from pinard_core.system.service import announce_ready, pauses, retry_forever, serve

log = logging.getLogger(__name__)

# Between tries, should the disk that is full be another than the one that is looked at.
_LONGEST_PAUSE = 10
_MEND = "Restore or remove it, and restart Pinard."


async def run(vignoble: Vignoble, config: Config, host: Host, ready: Callable[[], None]) -> None:
    """Serve until cancelled. The caller holds the daemon's lock."""
    for pause in pauses(disk_space.LOOK_SECONDS, _LONGEST_PAUSE):
        try:
            store = open_store(vignoble)
            go_import.carry_out(vignoble, config, store)
            async with _assembled(vignoble, config, host, store) as (daemon, problems):
                return await _serve(daemon, problems, ready)
        except Exception as error:
            if not disk_space.ran_out(error):
                raise
        # Every duty starts again from the files, as it would after a crash.
        config = last_good.load(vignoble).config
        async with _assembled(vignoble, config, host, open_store(vignoble)) as (daemon, problems):
            await standby.until_there_is_room(daemon, problems, at_least=pause)
    return None


@contextlib.asynccontextmanager
async def _assembled(
    vignoble: Vignoble, config: Config, host: Host, store: Store
) -> AsyncIterator[tuple[Daemon, Problems]]:
    """Put a daemon together, connected to the bus. It writes nothing."""
    forges = Forges(vignoble, config, lambda vigne: hosts_in(store.live(Grant).values(), vigne))
    async with connect(vignoble, DAEMON, patient=True) as bus, contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(forges.close)
        redact = Redactor(secrets_in(vignoble.env))
        problems = Problems(bus, "daemon")
        alerts, keyring = Alerts(store, problems, redact), Keyring(vignoble)
        router = Router(host, Links(store, bus))
        daemon = Daemon(vignoble, config, store, bus, router, forges, alerts, redact, keyring, DUTIES)
        for path in store.disk.damaged:
            problems.note(str(path), f"{path} is damaged, so that record is left out. {_MEND}")
        yield daemon, problems


async def _serve(daemon: Daemon, problems: Problems, ready: Callable[[], None]) -> None:
    vignoble, store, bus = daemon.vignoble, daemon.store, daemon.bus
    if outside_url(vignoble):
        check_outside(bus.connection.version, listens=bool(daemon.config.listen))
    await retry_forever(partial(_set_up, bus))
    async with on_one_store(bus):
        await store_loss.recover(daemon)
        reload.publish(daemon)
        with store.change() as change:
            roster.keep_roster(daemon, change)
        publisher, commands = Publisher(store, bus), Commands(daemon)
        await publisher.rebuild_view()
        async with asyncio.TaskGroup() as tasks:
            for duty in (
                publisher.publish_forever(),
                publisher.file_forever(),
                publisher.tidy_forever(),
                problems.report_forever(),
                *(duty.run(daemon) for duty in DUTIES if duty.run),
                commands.serve_forever(),
                commands.forget_forever(),
            ):
                tasks.create_task(duty)
            log.info("Serving %s.", vignoble.name)
            ready()


async def _set_up(bus: Bus) -> None:
    await bus.set_up()
    await bus.connection.declare(bus.subjects.daemon_commands)
    await bus.connection.declare(bus.subjects.daemon_events)


async def _run_alone(vignoble: Vignoble) -> None:
    config = last_good.load(vignoble).config
    taken = f"Another daemon is running in {vignoble.root}."
    async with sole_host(vignoble, "daemon.lock", if_taken=taken) as host:
        for runtime in {vigne.runtime for vigne in config.vignes.values()}:
            await host.warm(runtime)
        host.tidy(config.vignes)
        await run(vignoble, config, host, announce_ready)


def main() -> None:
    try:
        found = Vignoble(Path(sys.argv[1]))
        serve(_run_alone(found), found.env)
    except ConfigError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
