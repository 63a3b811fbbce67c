"""`undo`, `redo`, `revert` and `diff` in chat."""

from collections.abc import Awaitable, Callable
from functools import partial

from pinard_bot.inbound.verbs.call import Call, carry_out
from pinard_bot.outbound.context import Context
from pinard_core.features.diffs.views import files_card, patch_card
from pinard_core.features.reverts.model import Revert
from pinard_core.features.undo.model import Redo, Undo
from pinard_core.model.diffs import Diff, DiffQuery, part_for


async def _rewind(kind: type[Undo | Redo], context: Context, call: Call) -> None:
    incoming = call.incoming
    await carry_out(
        context, call, kind(id=incoming.id, speaker=incoming.speaker, session=call.request.target)
    )


async def _revert(context: Context, call: Call) -> None:
    incoming, request = call.incoming, call.request
    command = Revert(
        id=incoming.id,
        speaker=incoming.speaker,
        session=request.target,
        number=request.option,
        # The revert gets a thread of its own, outside the one that has the button.
        origin=incoming.origin.but(thread="", message=""),
    )
    await carry_out(context, call, command)


async def _diff(context: Context, call: Call) -> None:
    session = (await context.view.session(call.request.target)).id
    part = part_for(call.request.text.strip().strip("`\"'“”‘’"))
    query = DiffQuery(speaker=call.incoming.speaker, session=session, part=part)
    diff = await context.bus.query(context.principal, query, Diff)
    context.poster.tell(call.incoming, (patch_card if part.path else files_card)(session, diff))


HANDLERS: dict[str, Callable[[Context, Call], Awaitable[None]]] = {
    "undo": partial(_rewind, Undo),
    "redo": partial(_rewind, Redo),
    "revert": _revert,
    "diff": _diff,
}
