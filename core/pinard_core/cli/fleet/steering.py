"""Verbs that go straight to a worker, and so work while the daemon is down. A laptop's are relayed."""

import asyncio

import click

from pinard_core.client.identity import connect_as_user
from pinard_core.client.options import with_vignoble
from pinard_core.client.output import say
from pinard_core.client.words import TakesText, text_of
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.messages import Deed, Steer
from pinard_core.system.local_user import new_id, speaker


def _steer(vignoble: Vignoble, deed: Deed, session: str, text: str = "") -> None:
    async def run() -> None:
        async with connect_as_user(vignoble) as seat:
            say(
                await seat.steer(Steer(id=new_id(), speaker=speaker(), deed=deed, session=session, text=text))
            )

    asyncio.run(run())


@click.command(cls=TakesText)
@click.argument("session")
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@with_vignoble
def send(vignoble: Vignoble, session: str, words: tuple[str, ...]) -> None:
    """Queue a message, which the agent gets after its running turn. `-` reads standard input."""
    _steer(vignoble, "send", session, text_of(words))


@click.command(cls=TakesText)
@click.argument("session")
@click.argument("words", nargs=-1, required=True, metavar="QUESTION")
@with_vignoble
def btw(vignoble: Vignoble, session: str, words: tuple[str, ...]) -> None:
    """Ask a side question, and print the answer. The agent's work and history stay as they are."""
    _steer(vignoble, "btw", session, text_of(words))


@click.command()
@click.argument("session")
@with_vignoble
def interrupt(vignoble: Vignoble, session: str) -> None:
    """Stop the running turn and its processes. The session lives on."""
    _steer(vignoble, "interrupt", session)
