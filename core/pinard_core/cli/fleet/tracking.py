"""`pinard track-mr` and `pinard untrack-mr`."""

import asyncio
from collections.abc import Callable
from typing import Any

import click

from pinard_core.bus.view import View
from pinard_core.client.adoptions import outcome
from pinard_core.client.identity import carry_out, connect_as_user
from pinard_core.client.options import with_vignoble
from pinard_core.client.output import remark, say
from pinard_core.client.public import PUBLIC
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.parcelles.model import ChangeParcelle
from pinard_core.features.tracking.model import TrackMr, UntrackMr
from pinard_core.model.commands import Result
from pinard_core.model.errors import UsageError
from pinard_core.model.text import clip
from pinard_core.system.local_user import ORIGIN, new_id, speaker


def _naming(verb: Callable[..., None]) -> Callable[..., None]:
    for parameter in (
        click.option("--repo", default="", metavar="GROUP/NAME", help="The vigne, by its repo."),
        click.option("--project", default="", metavar="VIGNE", help="The same as VIGNE."),
        click.option("--mr", default="", metavar="NUMBER", help="The same as NUMBER."),
        click.option("--session", default="", metavar="SESSION", help="The session that looks after it."),
        click.argument("number", default=""),
        click.argument("vigne", default=""),
    ):
        verb = parameter(verb)
    return verb


@click.command()
@_naming
@with_vignoble
def track_mr(vignoble: Vignoble, **given: str) -> None:
    """Have an agent look after merge request NUMBER of VIGNE, and print the session's name.

    With no --session it gets a new one, which starts no turn until there is feedback.
    """
    adopt(vignoble, TrackMr(origin=ORIGIN, **_fields(**given)))


@click.command()
@_naming
@with_vignoble
def untrack_mr(vignoble: Vignoble, **given: str) -> None:
    """Stop watching merge request NUMBER of VIGNE, or that of a session. Nothing changes on the forge."""
    say(asyncio.run(carry_out(vignoble, UntrackMr(**_fields(**given)))).text)


def _fields(vigne: str, number: str, session: str, mr: str, project: str, repo: str) -> dict[str, Any]:
    if (vigne and project) or (number and mr):
        raise UsageError("Give the project and the number once each: as words, or as --project and --mr.")
    typed = number or mr
    digits = typed.strip().lstrip("!#")
    if typed and not (digits.isdecimal() and len(digits) < 19 and int(digits)):
        raise UsageError(f"'{clip(typed, 60)}' is not the number of a merge request.")
    named = {"vigne": vigne or project, "repo": repo, "session": session}
    return {"id": new_id(), "speaker": speaker(), "number": int(digits) if typed else None, **named}


def adopt(vignoble: Vignoble, command: TrackMr | ChangeParcelle) -> None:
    """Print the session that looks after the merge request, once the forge has answered."""

    async def ask() -> Result:
        async with connect_as_user(vignoble) as seat:
            await seat.bus.command(seat.principal, command)
            async with View.follow(seat.bus, *PUBLIC) as view:
                return await outcome(view, command.adoption)

    result = asyncio.run(ask())
    say(result.session)
    remark(result.text)
