"""`next`, `snooze`, `assign` and `digest` in chat."""

from pinard_bot.inbound.verbs.call import Call, carry_out
from pinard_bot.model.cards import said
from pinard_bot.model.queue_cards import SNOOZE, next_card, queue_of
from pinard_bot.outbound.context import Context
from pinard_core.features.attention.model import Assign, Snooze
from pinard_core.features.history.model.digest import Report, ShowDigest, report_card
from pinard_core.model.asks import EACH
from pinard_core.model.commands import Command, Decide
from pinard_core.model.errors import Refused


async def _next(context: Context, call: Call) -> None:
    """From a button it carries an answer, which is given first."""
    answered = await _answer(context, call) if call.request.option else ""
    entries = [e for e in queue_of(context.view, call.actor) if (e.ask.id, e.standing) != (answered, "yours")]
    poster = context.poster
    poster.tell(call.incoming, next_card(entries, call.actor, poster.redact, poster.limits.card_characters))


async def _answer(context: Context, call: Call) -> str:
    """The ask that they are now done with, if any."""
    request, id, speaker = call.request, call.incoming.id, call.incoming.speaker
    command: Command = (
        Snooze(id=id, speaker=speaker, ask=request.target)
        if request.option == SNOOZE
        else Decide(id=id, speaker=speaker, ask=request.target, option=request.option, text=request.text)
    )
    try:
        await carry_out(context, call, command)
    except Refused as error:
        # Someone else was quicker, most often. That is no reason to stop.
        context.poster.tell(call.incoming, said(str(error), "bad"))
    await context.view.catch_up()
    return "" if request.option == EACH else request.target


async def _snooze(context: Context, call: Call) -> None:
    request, incoming = call.request, call.incoming
    time = request.option or request.text
    await carry_out(
        context, call, Snooze(id=incoming.id, speaker=incoming.speaker, ask=request.target, text=time)
    )


async def _assign(context: Context, call: Call) -> None:
    request, incoming = call.request, call.incoming
    command = Assign(id=incoming.id, speaker=incoming.speaker, ask=request.target, text=request.text)
    await carry_out(context, call, command)


async def _digest(context: Context, call: Call) -> None:
    report = await context.bus.query(context.principal, ShowDigest(speaker=call.incoming.speaker), Report)
    context.poster.tell(call.incoming, report_card(report))


HANDLERS = {"next": _next, SNOOZE: _snooze, "assign": _assign, "digest": _digest}
