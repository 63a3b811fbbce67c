"""`pinard setup`. `pinard help` imports this module, so each verb imports its own needs."""

import click

from pinard_core.client.options import with_vignoble
from pinard_core.config.vignoble import Vignoble

_no_wait = click.option("--no-wait", is_flag=True, help="Print the code and end. It still works.")


@click.group()
def setup() -> None:
    """Connect Slack, Discord, GitHub or GitLab."""


@setup.command()
@_no_wait
@with_vignoble
def slack(vignoble: Vignoble, no_wait: bool) -> None:
    """Create the Slack app, store its tokens, start Pinard and print a code to type in Slack.

    Piped input is the bot token and then the app token, or NAME=value lines.
    """
    from pinard_bot.app.setup import steps
    from pinard_bot.platforms.slack.setup import GUIDE

    steps.set_up(vignoble, GUIDE, wait=not no_wait)


@setup.command()
@_no_wait
@with_vignoble
def discord(vignoble: Vignoble, no_wait: bool) -> None:
    """Store the Discord bot's token, start Pinard, and print an invite link and a code to type in Discord.

    Piped input is the token, or a DISCORD_TOKEN=value line.
    """
    from pinard_bot.app.setup import steps
    from pinard_bot.platforms.discord.setup import GUIDE

    steps.set_up(vignoble, GUIDE, wait=not no_wait)


@setup.command()
@click.option("--app/--token", "as_app", default=None, help="By default, whichever is stored, else a token.")
@click.option("--app-id", default="", metavar="ID", help="The App's ID, in place of being asked.")
@click.option("--key-file", default="", metavar="FILE", help="The App's .pem file, in place of being asked.")
@with_vignoble
def github(vignoble: Vignoble, as_app: bool | None, app_id: str, key_file: str) -> None:
    """Make a token or a GitHub App, check its rights in each project, and store it.

    Piped input is the token, or a PINARD_GITHUB_TOKEN=value line.
    """
    from pinard_bot.app.setup.github import set_up

    set_up(vignoble, as_app=as_app, app_id=app_id, key_file=key_file)


@setup.command()
@with_vignoble
def gitlab(vignoble: Vignoble) -> None:
    """Make a token, check its rights in each project, and store it.

    Piped input is the token, or a PINARD_GITLAB_TOKEN=value line.
    """
    from pinard_bot.app.setup.gitlab import set_up

    set_up(vignoble)
