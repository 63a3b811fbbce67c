"""The bot as a process: every platform that has tokens, on one connection to the bus."""

import asyncio
import contextlib
import importlib
import logging

from pinard_bot.chat import converse
from pinard_bot.component import platforms
from pinard_bot.platform import Rejected
from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import connect
from pinard_core.bus.view import View
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import BOT
from pinard_core.model.errors import ConfigError
from pinard_core.model.health import Health
from pinard_core.model.roles import Directory
from pinard_core.model.text import secrets_in
from pinard_core.service import announce_ready, persist

log = logging.getLogger(__name__)


async def run(vignoble: Vignoble) -> None:
    """Serve until cancelled. Raises ConfigError once no platform is left that can work."""
    if not (names := platforms(vignoble)):
        raise ConfigError(
            f"There is no chat token. Put SLACK_BOT_TOKEN and SLACK_APP_TOKEN in {vignoble.env_file}."
        )
    async with connect(vignoble, BOT, patient=True) as bus:
        await persist(bus.view.revision)
        async with View.follow(bus) as view:
            await _directory_published(view)
            failures = await asyncio.gather(*(_serve(vignoble, bus, view, name) for name in names))
    raise ConfigError(" ".join(failures))


async def _directory_published(view: View) -> None:
    # Until then everybody would be taken for a stranger.
    while not view.live(Directory):
        with contextlib.suppress(TimeoutError):
            await view.until(lambda: view.live(Directory), 30)
            return
        log.warning("Waiting for the daemon to start for the first time.")


async def _serve(vignoble: Vignoble, bus: Bus, view: View, name: str) -> str:
    """Why the platform stopped. The others carry on."""
    try:
        platform = importlib.import_module(f"pinard_bot.{name}").open_platform(vignoble)
        await converse(bus, view, platform, ready=announce_ready, secrets=secrets_in(vignoble.env))
    except (ConfigError, Rejected) as error:
        health = Health(component=name, problems={"connection": str(error)})
        await persist(lambda: bus.report(health))
        return str(error)
    return f"The connection to {name} ended."
