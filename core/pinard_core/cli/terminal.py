"""`pinard open`."""

import asyncio
import shutil

import click

from pinard_core.cli.attach import pane_of
from pinard_core.cli.options import with_vignoble
from pinard_core.cli.output import say
from pinard_core.config.loader import load
from pinard_core.config.vignoble import Vignoble
from pinard_core.plugins import registry


@click.command()
@click.argument("session", default="")
@with_vignoble
def open(vignoble: Vignoble, session: str) -> None:
    """Open a session's pane in a new tab of the terminal that `terminal` names in vignes.yaml."""
    config = load(vignoble)
    name, (program, *arguments) = asyncio.run(pane_of(vignoble, session))
    # The new tab's shell has variables of its own.
    sockets = [f"TMUX_TMPDIR={folder}"] if (folder := vignoble.env.get("TMUX_TMPDIR")) else []
    argv = ["env", *sockets, shutil.which(program) or program, *arguments]
    asyncio.run(registry.load("terminal", config.terminal, config.plugins)(vignoble).open(name, argv))
    say(f"Opened {name} in {config.terminal}.")
