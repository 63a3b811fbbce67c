"""`dashboard`: a person's own sign-in link."""

from pinard_bot.inbound.verbs.call import Call
from pinard_bot.outbound.context import Context
from pinard_core.bus.sign_in import LINK_LIFE, SURFACE, Holder, personal_link
from pinard_core.model.cards import Card, Part
from pinard_core.model.errors import UsageError


async def _dashboard(context: Context, call: Call) -> None:
    if call.actor.speaker.surface == SURFACE:
        # Or a sign-in could renew itself for ever.
        raise UsageError("For another browser, ask in chat, or run `pinard dashboard` on Pinard's machine.")
    holder = Holder(name=call.actor.name, account=None if context.local else call.actor.speaker)
    minutes = LINK_LIFE.seconds // 60
    card = Card(
        title="Your link to the dashboard",
        parts=(Part(style="markdown", text=f"<{await personal_link(context.bus, holder)}>"),),
        footer=f"It works once, within {minutes} minutes. Whoever opens it is signed in as you.",
    )
    context.poster.tell(call.incoming, card)


HANDLERS = {"dashboard": _dashboard}
