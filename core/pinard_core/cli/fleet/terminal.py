"""`pinard open`."""

import asyncio
import shutil

import click

from pinard_core.cli.fleet.attach import find, pane_of
from pinard_core.client.options import with_vignoble
from pinard_core.client.output import say
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.plugins import registry


@click.command()
@click.argument("session", default="")
@with_vignoble
def open(vignoble: Vignoble, session: str) -> None:
    """Open a session's pane in a new tab of the terminal that `terminal` names in vignes.yaml."""
    config = load(vignoble)
    name, argv = asyncio.run(_shown(vignoble, session, config.terminal))
    asyncio.run(registry.load("terminal", config.terminal, config.plugins)(vignoble).open(name, argv))
    say(f"Opened {name} in {config.terminal}.")


async def _shown(vignoble: Vignoble, part: str, terminal: str) -> tuple[str, list[str]]:
    if terminal == "web":
        # It runs no program, and can show a parked session.
        session, _ = await find(vignoble, part)
        return session.id, []
    name, (program, *arguments) = await pane_of(vignoble, part)
    # The new tab's shell has variables of its own.
    sockets = [f"TMUX_TMPDIR={folder}"] if (folder := vignoble.env.get("TMUX_TMPDIR")) else []
    return name, ["env", *sockets, shutil.which(program) or program, *arguments]
