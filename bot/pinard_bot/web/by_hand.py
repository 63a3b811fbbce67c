"""`pinard dashboard`: run it unless it is running, and print a sign-in link."""

import asyncio

import click

from pinard_bot.web.process import AlreadyRunning, running
from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import connect
from pinard_core.bus.sign_in import LINK_LIFE, local_link, whereabouts
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import LOCAL
from pinard_core.model.errors import UsageError


async def show(vignoble: Vignoble, port: int | None, user: str) -> None:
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
