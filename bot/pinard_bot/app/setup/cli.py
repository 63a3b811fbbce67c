"""`pinard setup`. `pinard help` imports this module, so each verb imports its own needs."""

import click

from pinard_bot.platforms import PLATFORMS
from pinard_bot.platforms.descriptor import Descriptor
from pinard_core.client.options import with_vignoble
from pinard_core.config.vignoble import Vignoble

_CHATS = ", ".join(each.title for each in PLATFORMS.values())
setup = click.Group("setup", help=f"Connect {_CHATS}, GitHub or GitLab.")


def _add_chat(platform: Descriptor) -> None:
    @setup.command(platform.name, help=platform.setup_help)
    @click.option("--no-wait", is_flag=True, help="Print the code and end. It still works.")
    @with_vignoble
    def chat(vignoble: Vignoble, no_wait: bool) -> None:
        from pinard_bot.app.setup import steps

        steps.set_up(vignoble, platform, wait=not no_wait)


for _platform in PLATFORMS.values():
    _add_chat(_platform)


@setup.command()
@click.option("--app/--token", "as_app", default=None, help="By default, whichever is stored, else a token.")
@click.option("--app-id", default="", metavar="ID", help="The App's ID, in place of being asked.")
@click.option("--key-file", default="", metavar="FILE", help="The App's .pem file, in place of being asked.")
@with_vignoble
def github(vignoble: Vignoble, as_app: bool | None, app_id: str, key_file: str) -> None:
    """Make a token or a GitHub App, check its rights in each project, and store it.

    Piped input is the token, or a PINARD_GITHUB_TOKEN=value line.
    """
    from pinard_bot.app.setup.forges import set_up_github

    set_up_github(vignoble, as_app=as_app, app_id=app_id, key_file=key_file)


@setup.command()
@with_vignoble
def gitlab(vignoble: Vignoble) -> None:
    """Make a token, check its rights in each project, and store it.

    Piped input is the token, or a PINARD_GITLAB_TOKEN=value line.
    """
    from pinard_bot.app.setup.forges import set_up_gitlab

    set_up_gitlab(vignoble)
