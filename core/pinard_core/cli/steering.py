"""Verbs that go straight to a worker, and so work while the daemon is down."""

import asyncio
from collections.abc import Awaitable, Callable

import click

from pinard_core.bus.credentials import connect
from pinard_core.bus.steering import Steering
from pinard_core.bus.view import View
from pinard_core.cli.local import ORIGIN, new_id, speaker
from pinard_core.cli.options import with_vignoble
from pinard_core.cli.output import say
from pinard_core.cli.words import TakesText, text_of
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import LOCAL
from pinard_core.model.roles import local_admin
from pinard_core.model.sessions import Session


def _steer(vignoble: Vignoble, part: str, deed: Callable[[Steering, Session], Awaitable[str]]) -> None:
    async def run() -> None:
        async with connect(vignoble, LOCAL) as bus, View.follow(bus) as view:
            say(await deed(Steering(bus, view, LOCAL, local_admin(speaker())), await view.session(part)))

    asyncio.run(run())


@click.command(cls=TakesText)
@click.argument("session")
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@with_vignoble
def send(vignoble: Vignoble, session: str, words: tuple[str, ...]) -> None:
    """Queue a message, which the agent gets after its running turn. `-` reads standard input."""
    text = text_of(words)

    async def queue(steering: Steering, found: Session) -> str:
        await steering.send(found, text, id=new_id(), origin=ORIGIN)
        if found.ended or found.ending:
            return f"Queued. {found.id} has ended, and keeps the message until `pinard restore {found.id}`."
        return f"Queued for {found.id}."

    _steer(vignoble, session, queue)


@click.command(cls=TakesText)
@click.argument("session")
@click.argument("words", nargs=-1, required=True, metavar="QUESTION")
@with_vignoble
def btw(vignoble: Vignoble, session: str, words: tuple[str, ...]) -> None:
    """Ask a side question, and print the answer. The agent's work and history stay as they are."""
    question = text_of(words)
    _steer(vignoble, session, lambda steering, found: steering.btw(found, question, id=new_id()))


@click.command()
@click.argument("session")
@with_vignoble
def interrupt(vignoble: Vignoble, session: str) -> None:
    """Stop the running turn and its processes. The session lives on."""
    _steer(vignoble, session, lambda steering, found: steering.interrupt(found, id=new_id()))
