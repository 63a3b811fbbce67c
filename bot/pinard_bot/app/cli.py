"""`chat`, `demo` and `bot`. `pinard help` imports this module, so each verb imports its own needs."""

import os
import sys
from pathlib import Path

import click

from pinard_core.client.options import with_vignoble
from pinard_core.config.vignoble import Vignoble


@click.command()
@with_vignoble
def chat(vignoble: Vignoble) -> None:
    """Talk to your agents in this terminal, as in Slack.

    Type help there for the commands. With piped input each line is one message, and the chat ends once the
    last line has been answered or queued.
    """
    from pinard_bot.platforms.console.opening import chat_in_terminal
    from pinard_core.system.local_user import speaker
    from pinard_core.system.service import serve

    serve(chat_in_terminal(vignoble, speaker().user))


@click.command()
@click.option("--auto", is_flag=True, help="Play it alone, allowing whatever the agent asks to do.")
@click.option("--web", is_flag=True, help="Show it in the dashboard, until Ctrl-C.")
@click.option(
    "--agent",
    type=click.Choice(["scripted", "claude-code"], case_sensitive=False),
    default="scripted",
    show_default=True,
    help="The scripted agent needs no model and no key.",
)
@click.option(
    "--dir",
    "folder",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Leave the vignoble in DIR, and the repository in DIR/sample.",
)
def demo(auto: bool, web: bool, agent: str, folder: Path | None) -> None:
    """Take a failing test from task to merge, in a sample repository."""
    from pinard_bot.app.demo.run import run_demo

    sys.exit(run_demo(folder, agent, auto=auto, web=web))


@click.command()
@with_vignoble
def bot(vignoble: Vignoble) -> None:
    """Run the chat bot alone, in the foreground."""
    os.execv(sys.executable, [sys.executable, "-P", "-m", "pinard_bot", str(vignoble.root)])
