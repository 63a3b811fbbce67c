"""`pinard desktop`. `pinard help` imports this module, so each verb imports its own needs."""

import os
import sys
from pathlib import Path

import click

from pinard_core.client.joining import join
from pinard_core.client.options import named_folder, vignoble_option
from pinard_core.config.vignoble import Vignoble


@click.group(invoke_without_command=True)
@click.option("--wait", is_flag=True, help="If the desktop cannot show popups yet, wait until it can.")
@vignoble_option
@click.pass_context
def desktop(context: click.Context, wait: bool, vignoble: Path | None) -> None:
    """Show asks as popups on this desktop, with their buttons.

    Alone, it runs in the foreground. `pinard up` does the same where there is a desktop.
    """
    if not context.invoked_subcommand:
        from pinard_notifiers.desktop.process import main

        main(Vignoble.find(named_folder(vignoble)), wait=wait)


desktop.add_command(join)


@desktop.command()
@vignoble_option
def install(vignoble: Path | None) -> None:
    """Start the popups at each login."""
    from pinard_core.system.files import write_through
    from pinard_notifiers.desktop import login

    found = _find(vignoble)
    file = login.entry_file(found, os.environ, sys.platform)
    write_through(file, login.entry(file, found, sys.executable), 0o644)
    click.echo(f"Wrote {file}. Popups start at your next login. To have them now, run: pinard desktop")


@desktop.command()
@vignoble_option
def uninstall(vignoble: Path | None) -> None:
    """Stop starting the popups at login."""
    from pinard_notifiers.desktop import login

    file = login.entry_file(_find(vignoble), os.environ, sys.platform)
    if file.exists():
        file.unlink()
        click.echo(f"Removed {file}. Popups that run now go on until you log out.")
    else:
        click.echo("These popups are not set to start at login.")


def _find(after_verb: Path | None) -> Vignoble:
    group = click.get_current_context().parent
    assert group
    return Vignoble.find(named_folder(after_verb or group.params["vignoble"]))
