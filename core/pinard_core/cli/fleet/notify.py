"""`pinard notify`."""

import asyncio
from typing import get_args

import click

from pinard_core.bus.credentials import connect
from pinard_core.client.options import TakesText, text_of, with_vignoble
from pinard_core.client.output import say
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.cards import Priority
from pinard_core.model.commands import LOCAL
from pinard_core.model.errors import UsageError
from pinard_core.model.limits import check_message
from pinard_core.model.names import check_name
from pinard_core.model.notifications import Notification


@click.command(cls=TakesText)
@click.argument("message", nargs=-1, metavar="MESSAGE")
@click.option("--parcelle", default="", metavar="NAME", help="The stream of work that it is about.")
@click.option("--priority", type=click.Choice(get_args(Priority)), default="info", show_default=True)
@click.option("--test", is_flag=True, help="Try each notifier, or those named in place of MESSAGE.")
@with_vignoble
def notify(
    vignoble: Vignoble, message: tuple[str, ...], parcelle: str, priority: Priority, test: bool
) -> None:
    """Say MESSAGE in the vignoble's channels, and to its notifiers. `-` reads standard input."""
    if test:
        from pinard_core.cli.fleet.notify_trial import try_notifiers

        try_notifiers(vignoble, message, priority)
        return
    if not (text := text_of(message)).strip():
        raise UsageError("There is nothing to say: the message is empty.")
    check_message(text)
    about = parcelle and check_name("parcelle", parcelle)
    asyncio.run(_publish(vignoble, about, Notification(message=text, priority=priority)))
    say("Queued.")


async def _publish(vignoble: Vignoble, parcelle: str, notification: Notification) -> None:
    async with connect(vignoble, LOCAL) as bus:
        await bus.connection.store(bus.subjects.notifications(parcelle), notification.encode())
