"""`parcelles` and `parcelle …` in chat."""

from collections.abc import Sequence

from pinard_bot.inbound.verbs.call import Call
from pinard_core.client.adoptions import outcome
from pinard_core.features.parcelles.model import parse
from pinard_core.model.cards import Card, Part
from pinard_core.model.parcelles import Row, rows
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline, plural

_MOST_SHOWN = 20


def parcelles_card(found: Sequence[Row]) -> Card:
    lines = [_line(row) for row in found[:_MOST_SHOWN]]
    if more := len(found) - len(lines):
        lines.append(f"And {more} more, which `pinard parcelles` lists.")
    return Card(
        title=plural(len(found), "parcelle") if found else "No parcelles",
        parts=(Part(text="\n".join(lines) or "To start a stream of work, type: parcelle create NAME"),),
    )


def _line(row: Row) -> str:
    if row.status != "active":
        return f"{row.name}: {headline(row.mistake, 200) or row.status}"
    facts = (plural(row.sessions, "session"), row.target and f"into {row.target}", row.places)
    return f"{row.name}: {' · '.join(filter(None, facts))}"


async def _list(call: Call) -> None:
    view = call.context.view
    call.tell(parcelles_card(rows(view.directory.parcelles, view.live(Session).values())))


async def _change(call: Call) -> None:
    context, request, incoming = call.context, call.request, call.incoming
    words = request.action, request.name, request.text
    command = parse(*words, id=incoming.id, speaker=incoming.speaker, origin=incoming.origin)
    result = await context.bus.command(context.principal, command)
    if command.action == "deliver":
        result = await outcome(context.view, command.adoption)
    # Whoever reads the answer may act on it at once, so our copy of the bindings must be as new.
    await context.view.catch_up()
    call.say(result.text)


HANDLERS = {"parcelles": _list, "parcelle": _change}
