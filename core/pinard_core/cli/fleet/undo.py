"""Verbs that show a session's work, and take it back."""

import asyncio
import contextlib

import click

from pinard_core.bus.view import View
from pinard_core.client.identity import carry_out, connect_as_user
from pinard_core.client.options import with_vignoble
from pinard_core.client.output import remark, say, say_json
from pinard_core.client.public import PUBLIC
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.diffs.views import file_line, summary
from pinard_core.features.reverts.model import Revert
from pinard_core.features.undo.model import Redo, Undo
from pinard_core.model.diffs import Diff, DiffPart, DiffQuery, part_for
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.events import Rewound
from pinard_core.system.local_user import ORIGIN, new_id, speaker

_REWIND_SECONDS = 180


async def _rewind(vignoble: Vignoble, command: Undo | Redo) -> None:
    async with connect_as_user(vignoble) as seat, View.follow(seat.bus, *PUBLIC) as view:
        newest = await seat.bus.newest_event()
        session = await view.session((await seat.bus.command(seat.principal, command)).session)
        reader = seat.bus.events(session.address, newest)
        try:
            async with asyncio.timeout(_REWIND_SECONDS), contextlib.aclosing(reader) as happenings:
                async for _, event, _ in happenings:
                    if isinstance(event, Rewound) and event.command == command.id and event.card:
                        text = "\n".join((event.card.title, *(part.text for part in event.card.parts)))
                        if not event.done:
                            raise Refused(text)
                        return say(text)
        except TimeoutError:
            raise Unavailable(
                f"The {command.verb} is saved, and not done yet. See `pinard status`."
            ) from None


@click.command()
@click.argument("session")
@with_vignoble
def undo(vignoble: Vignoble, session: str) -> None:
    """Put the workspace and branch back by a turn. `redo` takes that back."""
    asyncio.run(_rewind(vignoble, Undo(id=new_id(), speaker=speaker(), session=session)))


@click.command()
@click.argument("session")
@with_vignoble
def redo(vignoble: Vignoble, session: str) -> None:
    """Take back the last undo."""
    asyncio.run(_rewind(vignoble, Redo(id=new_id(), speaker=speaker(), session=session)))


@click.command()
@click.argument("session")
@with_vignoble
def revert(vignoble: Vignoble, session: str) -> None:
    """Open a merge request that takes the session's merge back. Prints the new session's name."""
    command = Revert(id=new_id(), speaker=speaker(), session=session, origin=ORIGIN)
    result = asyncio.run(carry_out(vignoble, command))
    remark(result.text)
    say(result.session)


async def _whole(vignoble: Vignoble, session: str, part: DiffPart) -> Diff:
    async with connect_as_user(vignoble) as seat:
        query = DiffQuery(speaker=speaker(), session=session, part=part)
        whole = await seat.bus.query(seat.principal, query, Diff)
        while whole.next is not None:
            part = part.but(base=whole.base, head=whole.head, start=whole.next)
            more = await seat.bus.query(seat.principal, query.but(part=part), Diff)
            files = more.files if part.path else whole.files + more.files
            whole = more.but(files=files, lines=whole.lines + more.lines)
        return whole


@click.command()
@click.argument("session")
@click.argument("file", default="")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_vignoble
def diff(vignoble: Vignoble, session: str, file: str, as_json: bool) -> None:
    """List the files that a session has changed, committed or not, or show one file's changes."""
    found = asyncio.run(_whole(vignoble, session, part_for(file)))
    if as_json:
        say_json(found.model_dump(mode="json", exclude={"next"}))
    else:
        say("\n".join((*map(file_line, found.files), found.patch if file else summary(found))))
