"""`help` in chat."""

from pinard_bot.inbound.verbs.call import Call
from pinard_bot.model.cards import help_card, more_help_card
from pinard_bot.outbound.context import Context


async def _help(context: Context, call: Call) -> None:
    word = call.request.target
    card = more_help_card(word) if word else help_card(context.view.directory.vignes)
    context.poster.tell(call.incoming, card)


HANDLERS = {"help": _help}
