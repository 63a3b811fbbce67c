"""`pinard parcelles` and `pinard parcelle`."""

import asyncio

import click

from pinard_core.bus.view import View
from pinard_core.cli.fleet.tracking import adopt
from pinard_core.client.identity import connect_as_user
from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import remark, say, say_json, table
from pinard_core.client.public import PUBLIC
from pinard_core.client.reading import read
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import parcelles as files
from pinard_core.config_files.loader import load
from pinard_core.features.parcelles.model import parse
from pinard_core.model.errors import Refused
from pinard_core.model.parcelles import Row, rows
from pinard_core.model.sessions import Session
from pinard_core.system.local_user import ORIGIN, new_id, speaker


@click.command()
@json_option
@with_vignoble
def parcelles(vignoble: Vignoble, as_json: bool) -> None:
    """List the streams of work. Nothing needs to be running."""
    found = asyncio.run(_rows(vignoble))
    if as_json:
        say_json([row.model_dump(exclude={"archived"}) | {"status": row.status} for row in found])
        return
    cells = [[row.name, row.status, str(row.sessions), row.target or "-", row.places or "-"] for row in found]
    heading = ["NAME", "STATUS", "SESSIONS", "TARGET", "CHANNELS"]
    say(table([heading, *cells]) if found else "There are no parcelles. See: pinard parcelle --help")
    for row in found:
        if row.mistake:
            remark(row.mistake)


@click.command()
@click.argument("action")
@click.argument("name")
@click.argument("details", nargs=-1)
@with_vignoble
def parcelle(vignoble: Vignoble, action: str, name: str, details: tuple[str, ...]) -> None:
    """Change a stream of work. Only `deliver` needs Pinard to be running.

    \b
    create NAME [BRANCH]         Make one, with a target branch if you like.
    target NAME BRANCH|off       Where its work is merged. A cuvee/… branch gathers it.
    bind NAME PLATFORM:CHANNEL   Give it a channel, as in slack:C012AB3CD.
    unbind NAME [PLATFORM]       Take that channel away.
    deliver NAME [PROJECT]       Open its cuvée's merge request, and print the session's name.
    archive NAME, reopen NAME    Refuse its spawns, or take them again.
    """
    command = parse(action, name, " ".join(details), id=new_id(), speaker=speaker(), origin=ORIGIN)
    if vignoble.joined:
        raise Refused("To change a parcelle you need the server's machine, or chat.")
    if command.action == "deliver":
        adopt(vignoble, command)
        return
    from pinard_core.features.parcelles.edits import carry_out

    vignes = load(vignoble).vignes
    say(carry_out(vignoble, vignes, asyncio.run(read(vignoble, Session)).records, command))


async def _rows(vignoble: Vignoble) -> list[Row]:
    if vignoble.joined:
        async with connect_as_user(vignoble) as seat:
            view = await View.load(seat.bus, *PUBLIC)
            return rows(view.directory.parcelles, view.live(Session).values())
    profiles = files.load(vignoble, load(vignoble).vignes).profiles()
    return rows(profiles, (await read(vignoble, Session)).records)
