"""`pinard attach`."""

import asyncio
import os

import click

from pinard_core.cli.options import with_vignoble
from pinard_core.cli.reading import read
from pinard_core.config.vignoble import Vignoble
from pinard_core.host.local import LocalHost
from pinard_core.model.names import pick_by_part
from pinard_core.model.sessions import Session


@click.command()
@click.argument("session")
@with_vignoble
def attach(vignoble: Vignoble, session: str) -> None:
    """Open a session's tmux pane, to watch and type. Ctrl-b then d leaves it running."""
    _, argv = asyncio.run(pane_of(vignoble, session))
    os.execvp(argv[0], argv)


async def pane_of(vignoble: Vignoble, part: str) -> tuple[str, list[str]]:
    """The session's whole name, and the command that shows its pane."""
    sessions = {session.id: session for session in (await read(vignoble, Session, ended_too=True)).records}
    live = [name for name, session in sessions.items() if not session.ended]
    name = pick_by_part("session", part, live, sessions)
    return name, await LocalHost(vignoble).attach_command(sessions[name])
