"""`pinard lessons`."""

from pinard_core.cli.call import Call
from pinard_core.client.output import remark
from pinard_core.features.lessons.model import Listing, ListLessons
from pinard_core.features.lessons.views import lesson_json, listing_text
from pinard_core.system.local_user import speaker


async def lessons(call: Call) -> None:
    listing = await call.query(ListLessons(speaker=speaker(), vigne=call.request.vigne), Listing)
    call.show([*map(lesson_json, listing.lessons)], listing_text(listing))
    for problem in listing.problems if call.request.json else ():
        remark(problem)
