"""The dashboard as a process: one for a vignoble, with its port and its connections to the bus."""

import asyncio
import contextlib
import math
import os
import socket
from collections.abc import AsyncIterator
from importlib.util import find_spec

import click
import filelock

from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import connect
from pinard_core.bus.sign_in import LINK_LIFE, WHEREABOUTS, Whereabouts, local_link, whereabouts
from pinard_core.bus.store_loss import on_one_store
from pinard_core.bus.view import View
from pinard_core.client.public import PUBLIC
from pinard_core.config.servers import Dashboard
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.model.commands import BOT, LOCAL
from pinard_core.model.errors import ConfigError, Unavailable, UsageError
from pinard_core.model.roles import Directory
from pinard_core.system.service import retry_forever


class AlreadyRunning(ConfigError):
    pass


@contextlib.asynccontextmanager
async def running(
    vignoble: Vignoble, port: int | None = None, *, patient: bool = False
) -> AsyncIterator[Bus]:
    """Serve the dashboard while inside. Port 0 is any free one."""
    if not find_spec("nicegui"):
        raise ConfigError(
            "The dashboard needs NiceGUI. Install Pinard again with its `dashboard` extra. "
            "In Pinard's source folder: pip install '.[dashboard]'"
        )
    settings = last_good.load(vignoble).config.dashboard or Dashboard()
    async with (
        connect(vignoble, LOCAL, patient=patient) as bus,
        connect(vignoble, BOT, patient=patient) as bot,
    ):
        with _alone(vignoble), _listen(settings.bind, settings.port if port is None else port) as listener:
            from pinard_bot.web.server import serving

            direct = settings.direct_url(listener.getsockname()[1])
            where = Whereabouts(url=settings.url or direct, direct_url=direct)
            async with on_one_store(bus), View.follow(bus, *PUBLIC) as view:
                # Until then everybody would be taken for a stranger, and signed out.
                await view.until(lambda: view.live(Directory), math.inf)
                async with serving(vignoble, {LOCAL: bus, BOT: bot}, view, listener, where):
                    await retry_forever(lambda: bus.notes.put(WHEREABOUTS, where))
                    try:
                        yield bus
                    finally:
                        with contextlib.suppress(Unavailable, TimeoutError):
                            await asyncio.wait_for(bus.notes.remove(WHEREABOUTS), 1)


def _alone(vignoble: Vignoble) -> contextlib.AbstractContextManager[object]:
    """Lock out a second dashboard, which would not hear of the first one's sign-outs."""
    try:
        return filelock.FileLock(vignoble.state / "dashboard.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise AlreadyRunning("Another `pinard dashboard` is running for this vignoble. Stop it.") from None


def _listen(address: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET
        )
    except OSError as error:
        raise ConfigError(
            f"The dashboard cannot listen on {address}, port {port}: {os.strerror(error.errno or 0)}. "
            "Choose another with --port, or under `dashboard` in vignes.yaml."
        ) from None
    # Connections inherit it. asyncio sets it only on its own sockets, and a small update could wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def run_and_invite(vignoble: Vignoble, port: int | None, user: str) -> None:
    try:
        async with running(vignoble, port) as bus:
            await _invite(bus, user, "The dashboard is ready")
            await asyncio.Future()
    except AlreadyRunning:
        async with connect(vignoble, LOCAL) as bus:
            url = (await whereabouts(bus)).direct_url
            if port and not url.endswith(f":{port}"):
                raise UsageError(f"The dashboard is already running at {url}. Leave out --port.") from None
            await _invite(bus, user, "The dashboard is already running")


async def _invite(bus: Bus, user: str, news: str) -> None:
    link = await local_link(bus, user, once=False)
    click.echo(
        f"{news}. Sign in as an admin:\n\n  {link}\n\n"
        f"The link works for {LINK_LIFE.seconds // 60} minutes. For another, run `pinard dashboard` again."
    )
