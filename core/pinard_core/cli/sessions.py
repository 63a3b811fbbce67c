"""Verbs that ask the daemon to start, change or end a session."""

import asyncio
import contextlib

import click

from pinard_core.bus.credentials import connect
from pinard_core.bus.view import View
from pinard_core.cli.local import ORIGIN, new_id, speaker
from pinard_core.cli.options import with_vignoble
from pinard_core.cli.output import remark, say
from pinard_core.cli.words import TakesText, text_of
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import LOCAL, Command, Commit, Kill, Restore, Result, Spawn
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.limits import check_message
from pinard_core.model.sessions import Session

_KILL_SECONDS = 90


async def carry_out(vignoble: Vignoble, command: Command) -> Result:
    async with connect(vignoble, LOCAL) as bus:
        return await bus.command(LOCAL, command)


@click.command(cls=TakesText)
@click.argument("vigne")
@click.argument("task", nargs=-1, required=True, metavar="TASK")
@click.option("--agent", default="", metavar="NAME", help="An agent other than the vigne's own.")
@click.option(
    "--parcelle", default="", metavar="NAME", help="The stream of work. By default the vigne's name."
)
@with_vignoble
def spawn(vignoble: Vignoble, vigne: str, task: tuple[str, ...], agent: str, parcelle: str) -> None:
    """Give TASK to a new agent in VIGNE, and print the session's name. `-` reads standard input."""
    text = text_of(task)
    check_message(text)
    command = Spawn(
        id=new_id(), speaker=speaker(), vigne=vigne, task=text, agent=agent, parcelle=parcelle, origin=ORIGIN
    )
    result = asyncio.run(carry_out(vignoble, command))
    say(result.session)
    remark(result.text)


@click.command()
@click.argument("session")
@with_vignoble
def restore(vignoble: Vignoble, session: str) -> None:
    """Bring back a session that ended or is stuck, with its work and its conversation."""
    say(asyncio.run(carry_out(vignoble, Restore(id=new_id(), speaker=speaker(), session=session))).text)


@click.command()
@click.argument("session")
@with_vignoble
def commit(vignoble: Vignoble, session: str) -> None:
    """Commit what the agent left uncommitted."""
    say(asyncio.run(carry_out(vignoble, Commit(id=new_id(), speaker=speaker(), session=session))).text)


@click.command()
@click.argument("session")
@with_vignoble
def kill(vignoble: Vignoble, session: str) -> None:
    """End a session. It returns once the processes are gone and the work is saved to a git ref."""
    ended = asyncio.run(_kill(vignoble, session))
    saved = f"Its work is saved in {ended.saved_ref}." if ended.saved_ref else "It had no work to save."
    say(f"{ended.id} has ended. {saved} `pinard restore {ended.id}` brings it back.")


async def _kill(vignoble: Vignoble, part: str) -> Session:
    async with connect(vignoble, LOCAL) as bus:
        name = (await bus.command(LOCAL, Kill(id=new_id(), speaker=speaker(), session=part))).session
        async with View.follow(bus) as view:
            with contextlib.suppress(TimeoutError):
                await view.until(lambda: not view.current(Session, name), _KILL_SECONDS)
            session = await view.get(Session, name)
    if not session:
        raise Unavailable(f"The daemon has not shown that {name} ended. See `pinard status --all`.")
    if not session.ended:
        raise PinardError(f"{name} has not ended yet. {session.detail or 'See `pinard status`.'}")
    return session
