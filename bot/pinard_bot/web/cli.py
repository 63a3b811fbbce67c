"""`dashboard`. `pinard help` imports this module, so the verb imports its own needs."""

import click

from pinard_core.client.options import with_vignoble
from pinard_core.config.vignoble import Vignoble


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="By default 7470. 0 is any free port."
)
@with_vignoble
def dashboard(vignoble: Vignoble, port: int | None) -> None:
    """Show the fleet in a browser.

    It prints a link that signs you in as an admin. If the dashboard is already running, that is all it does.
    """
    from pinard_bot.web.process import run_and_invite
    from pinard_core.system.local_user import speaker
    from pinard_core.system.service import serve

    serve(run_and_invite(vignoble, port, speaker().user))
