"""`lessons` in chat."""

from pinard_bot.inbound.verbs.call import Call
from pinard_core.features.lessons.model import Listing, ListLessons
from pinard_core.features.lessons.views import listing_card


async def _lessons(call: Call) -> None:
    query = ListLessons(speaker=call.incoming.speaker, vigne=call.request.vigne)
    call.tell(listing_card(await call.query(query, Listing)))


HANDLERS = {"lessons": _lessons}
