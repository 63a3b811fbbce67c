"""`merges` in chat."""

from pinard_bot.inbound.verbs.call import Call, carry_out
from pinard_bot.outbound.context import Context
from pinard_core.features.merges.model.batches import ApproveMerges, listing_card
from pinard_core.model.asks import Ask


async def _merges(context: Context, call: Call) -> None:
    incoming = call.incoming
    if mark := call.request.target:
        await carry_out(context, call, ApproveMerges(id=incoming.id, speaker=incoming.speaker, mark=mark))
    else:
        asks, room = context.view.live(Ask).values(), context.poster.limits.card_characters
        context.poster.tell(incoming, listing_card(asks, room))


HANDLERS = {"merges": _merges}
