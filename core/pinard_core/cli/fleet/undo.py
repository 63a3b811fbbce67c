"""Verbs that show a session's work, and take it back."""

import asyncio
import contextlib

from pinard_core.cli.call import Call, following, show_started
from pinard_core.client.identity import connect_as_user
from pinard_core.client.output import say
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.diffs.views import file_line, summary
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.workspaces.diffs import MOST_PART_FILES, Diff, DiffPart, DiffQuery, part_for
from pinard_core.system.local_user import speaker

_REWIND_SECONDS = 180


async def _rewind(call: Call) -> None:
    """Give the command, and wait for its outcome."""
    # Not at the top, as `diff` would wait for every kind of event.
    from pinard_core.model.events import Rewound

    command = call.command()
    async with following(call.vignoble) as (client, view):
        newest = await client.bus.newest_event()
        session = await view.session((await client.bus.command(client.principal, command)).session)
        reader = client.bus.events(session.address, newest)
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


undo = redo = _rewind


async def revert(call: Call) -> None:
    show_started(await call.give())


async def _whole(vignoble: Vignoble, session: str, part: DiffPart) -> Diff:
    async with connect_as_user(vignoble) as client:
        query = DiffQuery(speaker=speaker(), session=session, part=part)
        whole = await client.bus.query(client.principal, query, Diff)
        while whole.next is not None:
            part = part.but(base=whole.base, head=whole.head, start=whole.next)
            more = await client.bus.query(client.principal, query.but(part=part), Diff)
            files = more.files if part.path else whole.files + more.files
            whole = more.but(files=files, lines=whole.lines + more.lines)
        return whole


async def diff(call: Call) -> None:
    file = call.request.file
    found = await _whole(call.vignoble, call.request.session, part_for(file).but(most_files=MOST_PART_FILES))
    call.show(
        found.model_dump(mode="json", exclude={"next"}),
        "\n".join((*map(file_line, found.files), found.patch if file else summary(found))),
    )
