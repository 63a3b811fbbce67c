"""`pinard setup`. `pinard help` imports this module, so each verb imports its own needs."""

import click

from pinard_core.cli.options import with_vignoble
from pinard_core.config.vignoble import Vignoble

_no_wait = click.option("--no-wait", is_flag=True, help="Print the code and end. It still works.")


@click.group()
def setup() -> None:
    """Connect Slack or Discord, and become its first admin."""


@setup.command()
@_no_wait
@with_vignoble
def slack(vignoble: Vignoble, no_wait: bool) -> None:
    """Create the Slack app, store its tokens, start Pinard and print a code to type in Slack.

    Piped input is the bot token and then the app token, or NAME=value lines.
    """
    from pinard_bot.setup import steps
    from pinard_bot.setup.slack import GUIDE

    steps.set_up(vignoble, GUIDE, wait=not no_wait)


@setup.command()
@_no_wait
@with_vignoble
def discord(vignoble: Vignoble, no_wait: bool) -> None:
    """Store the Discord bot's token, start Pinard, and print an invite link and a code to type in Discord.

    Piped input is the token, or a DISCORD_TOKEN=value line.
    """
    from pinard_bot.setup import steps
    from pinard_bot.setup.discord import GUIDE

    steps.set_up(vignoble, GUIDE, wait=not no_wait)
