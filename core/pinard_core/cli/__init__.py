"""The `pinard` command. Verbs are thin, and imported only when they run."""

import click

from pinard_core.cli.verbs import Verbs


@click.group(cls=Verbs, invoke_without_command=True)
@click.option(
    "--vignoble",
    type=click.Path(),
    metavar="FOLDER",
    help="The folder that holds vignes.yaml. By default PINARD_VIGNOBLE, else this folder or one above it.",
)
@click.version_option(package_name="pinard", message="pinard %(version)s")
@click.help_option("-h", "--help")
@click.pass_context
def main(context: click.Context, vignoble: str | None) -> None:
    """Run coding agents on your repositories, from chat or from here."""
    if not context.invoked_subcommand:
        click.echo(context.get_help())
