"""The supervisor, for `pinard up` and for callers that run it in their own process."""

import asyncio
import contextlib
import logging
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence

from pinard_core.bus.credentials import Keyring, outside_url
from pinard_core.bus.server.settings import OwnServer
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good, schedules
from pinard_core.config_files.watching import Watch
from pinard_core.features.importing import go_state
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.supervisor import components, gc, pids, restart_loop, stopping, watchdog
from pinard_core.supervisor.components import BUS, Component
from pinard_core.supervisor.output import COMBINED, Log, Notices
from pinard_core.supervisor.restart_loop import RestartLoop
from pinard_core.supervisor.upgrade import Upgraded
from pinard_core.system import disk_space, logs, processes
from pinard_core.system.files import write_through
from pinard_core.system.service import cancel, finishes, in_background

# After this long, whatever is slow to start is named, with the last thing that it wrote.
_EXPLAIN_SECONDS = 10
# After this much longer, the daemon alone is waited for.
_PATIENCE_SECONDS = 20


@contextlib.asynccontextmanager
async def supervised(
    vignoble: Vignoble,
    show: Callable[[str], None],
    *,
    extras: Sequence[Component] | None = None,
    patient: bool = True,
) -> AsyncIterator[Notices]:
    """Entered once commands will be served. Leaving stops the components, and no worker.

    `extras` run beside the bus and the daemon: by default, those that other packages provide, now or
    after an edit to the configuration.
    Unless `patient`, a daemon that does not start is an error, and is not tried again.
    """
    loaded = last_good.load(vignoble)
    # Components inherit it.
    os.environ[logs.FORMAT] = loaded.config.monitoring.logs
    warnings = [*loaded.warnings, *_import_remarks(vignoble, loaded.config)]
    warnings += _schedule_mistakes(vignoble, loaded.config)
    server = None if outside_url(vignoble) else OwnServer(vignoble)
    bus = Component(BUS, server.command()) if server else None
    warnings += () if server else Keyring(vignoble).warnings
    watch = Watch(vignoble) if extras is None else None
    extras = components.provided(vignoble) if extras is None else extras

    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(pids.exclusive(vignoble))
        stack.enter_context(_on_record(vignoble))
        if not vignoble.name_file.exists():
            with disk_space.unless_full():
                write_through(vignoble.name_file, vignoble.name.encode())
        combined = stack.enter_context(contextlib.closing(Log(vignoble, COMBINED)))
        notices = Notices(stack.enter_context(contextlib.closing(Log(vignoble, pids.UP, combined))), show)
        for warning in warnings:
            notices.say(f"Warning: {warning}")
        await stopping.stop_components(vignoble)
        if server and bus:
            await _prepare(vignoble, server, notices)
            loop = RestartLoop(vignoble, bus, notices, lambda: _prepare(vignoble, server, notices))
            await stack.enter_async_context(in_background(loop.keep()))
            stack.push_async_callback(cancel, asyncio.create_task(watchdog.watch_forever(vignoble, notices)))
        daemon = RestartLoop(vignoble, components.daemon(vignoble), notices, copy=combined)
        loops = [daemon, *(RestartLoop(vignoble, component, notices) for component in extras)]
        await stack.enter_async_context(in_background(*(loop.keep() for loop in loops)))
        if watch:
            started = {component.name for component in extras}
            await stack.enter_async_context(
                in_background(_start_on_reload(vignoble, watch, started, notices))
            )
        await _until_settled(loops, notices)
        if not patient and not daemon.serving.is_set():
            raise PinardError("The daemon did not start. `pinard logs` may say more.")
        await daemon.serving.wait()
        notices.serving = True
        notices.say(_greeting(vignoble, loops))
        stack.push_async_callback(cancel, asyncio.create_task(gc.collect_forever(vignoble, notices.say)))
        yield notices


async def _start_on_reload(vignoble: Vignoble, watch: Watch, started: set[str], notices: Notices) -> None:
    """Start each component that an edit to the configuration makes wanted."""
    # It tells of every event, and most are about other files.
    logging.getLogger("watchfiles").setLevel(logging.WARNING)
    async with contextlib.AsyncExitStack() as stack:
        while True:
            await watch.changed()
            with contextlib.suppress(ConfigError):
                for component in await asyncio.to_thread(components.provided, vignoble):
                    if component.name not in started:
                        started.add(component.name)
                        notices.say(f"Starting the {component.name}.")
                        loop = RestartLoop(vignoble, component, notices)
                        await stack.enter_async_context(in_background(loop.keep()))


def _import_remarks(vignoble: Vignoble, config: Config) -> Sequence[str]:
    """What the daemon will leave out of the Go tool's state."""
    if not go_state.exists(vignoble):
        return ()
    # Only now, as every component waits for the supervisor's imports, and these bring every kind of record.
    from pinard_core.client.records import open_store
    from pinard_core.features.importing.daemon import preview

    return preview(vignoble, config, open_store).remarks


def _schedule_mistakes(vignoble: Vignoble, config: Config) -> list[str]:
    """Warn of broken schedules, or "ready" would be taken to mean that the night's jobs will run."""
    try:
        schedules.load(vignoble, config)
    except ConfigError as mistake:
        return [f"{mistake}\nNo schedule runs until {schedules.SCHEDULES_FILE} is mended."]
    return []


@contextlib.contextmanager
def _on_record(vignoble: Vignoble) -> Iterator[None]:
    """Keep the supervisor's pid on record, through an upgrade too, so that `stop` and `status` find it."""
    pids.record_supervisor(vignoble)
    try:
        yield
    finally:
        if not isinstance(sys.exception(), Upgraded):
            pids.forget_supervisor(vignoble)


async def _prepare(vignoble: Vignoble, server: OwnServer, notices: Notices) -> None:
    moved = server.prepare(last_good.load(vignoble).config.listen)
    if server.warning:
        notices.say(f"Warning: {server.warning}")
    if moved:
        notices.say(f"{moved} Whatever knew the old port is started again.")
        clients = [process for name, process in pids.alive(vignoble).items() if name != pids.UP]
        await processes.stop(clients, restart_loop.GRACE_SECONDS)
        await stopping.stop_workers(vignoble)


async def _until_settled(loops: list[RestartLoop], notices: Notices) -> None:
    async def settled() -> None:
        for loop in loops:
            await loop.settled.wait()

    if not await finishes(settled(), _EXPLAIN_SECONDS):
        for loop in loops:
            if not loop.settled.is_set():
                notices.say(f"Still waiting for the {loop.name}. Its last line: {loop.last_line or 'none'}")
        await finishes(settled(), _PATIENCE_SECONDS)


def _greeting(vignoble: Vignoble, loops: list[RestartLoop]) -> str:
    absent = [loop.name for loop in loops if not loop.serving.is_set()]
    but = "".join(f" The {name} is not serving: see `pinard logs {name}`." for name in absent)
    return f"Pinard is ready in {vignoble.root}.{but}"
