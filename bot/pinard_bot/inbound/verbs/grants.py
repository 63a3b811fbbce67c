"""`grants` in chat, and the buttons that change or revoke one."""

from pinard_bot.inbound.verbs.call import Call, carry_out
from pinard_bot.model.platform import Click
from pinard_bot.outbound.context import Context
from pinard_core.features.grants import views as grant_words
from pinard_core.features.grants.model import Grant


async def _grants(context: Context, call: Call) -> None:
    request, incoming, text = call.request, call.incoming, call.request.text
    if isinstance(incoming, Click):
        terms = request.option.replace("-", " ")
        text = f"revoke {request.target}" if terms == "revoke" else f"set {request.target} {terms}"
    if text.strip():
        await carry_out(context, call, grant_words.parse_change(text, incoming.id, incoming.speaker))
    else:
        context.poster.tell(incoming, grant_words.list_card(list(context.view.live(Grant).values())))


HANDLERS = {"grants": _grants}
