"""`pinard freeze` and `pinard thaw`."""

import asyncio

import click

from pinard_core.client.identity import carry_out
from pinard_core.client.options import with_vignoble
from pinard_core.client.output import say
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.freeze.model import FreezeWork, Thaw
from pinard_core.system.local_user import new_id, speaker


@click.command()
@click.argument("project", default="")
@with_vignoble
def freeze(vignoble: Vignoble, project: str) -> None:
    """Interrupt every turn, or one project's, and hold messages, spawns, schedules and merges until thaw."""
    say(asyncio.run(carry_out(vignoble, FreezeWork(id=new_id(), speaker=speaker(), vigne=project))).text)


@click.command()
@click.argument("project", default="")
@with_vignoble
def thaw(vignoble: Vignoble, project: str) -> None:
    """End every freeze, or one project's. The interrupted turns go on."""
    say(asyncio.run(carry_out(vignoble, Thaw(id=new_id(), speaker=speaker(), vigne=project))).text)
