"""`daemon start`, `stop`, `restart` and `status`."""

import asyncio
from pathlib import Path

import click

from pinard_core.cli.operate.running import up
from pinard_core.client.options import vignoble_option, with_vignoble
from pinard_core.config.vignoble import Vignoble
from pinard_core.supervisor import background, pids, stopping, upgrade


@click.group(invoke_without_command=True)
@vignoble_option
@click.pass_context
def daemon(context: click.Context, vignoble: Path | None) -> None:
    """Run what `pinard up` runs, in the background. Alone, it is the same as `up`."""
    if vignoble:
        context.find_root().params["vignoble"] = vignoble
    if not context.invoked_subcommand:
        context.invoke(up, vignoble=vignoble)


@daemon.command()
@with_vignoble
def start(vignoble: Vignoble) -> None:
    """Start it, and return once commands will be served."""
    if pid := pids.running(vignoble).get(pids.UP):
        click.echo(f"Pinard is running here, as process {pid}. Nothing was started.")
    else:
        _start(vignoble)


@daemon.command()
@with_vignoble
def stop(vignoble: Vignoble) -> None:
    """Stop it, and leave the workers running. `pinard down` stops them too."""
    running = pids.running(vignoble)
    asyncio.run(stopping.down(vignoble, workers=False))
    click.echo("Pinard has stopped. Its workers carry on." if running else "Pinard is not running.")


@daemon.command()
@with_vignoble
def restart(vignoble: Vignoble) -> None:
    """Restart it where it runs: in its terminal, its service or the background. Workers carry on."""
    if {pids.UP, "daemon"} <= pids.running(vignoble).keys():
        upgrade.renew(vignoble, click.echo)
    else:
        # A supervisor that has yet to serve would not answer.
        asyncio.run(stopping.down(vignoble, workers=False))
        _start(vignoble)


@daemon.command()
@with_vignoble
def status(vignoble: Vignoble) -> None:
    """Say whether it runs. The exit status is 1 if it does not."""
    running = pids.running(vignoble)
    supervisor = running.pop(pids.UP, None)
    click.echo(f"Pinard is running, as process {supervisor}." if supervisor else "Pinard is not running.")
    for name, pid in running.items():
        click.echo(f"  {name}: process {pid}{'' if supervisor else ', left with no supervisor'}")
    if not supervisor:
        raise click.exceptions.Exit(1)
    if "daemon" not in running:
        click.echo("  daemon: down. See `pinard logs daemon`.")


def _start(vignoble: Vignoble) -> None:
    pid = background.start(vignoble, click.echo)
    click.echo(f"It runs in the background, as process {pid}. `pinard daemon stop` stops it.")
