"""The verbs that need code of their own in chat. Any other is given to the daemon as it was typed."""

from collections.abc import Awaitable, Callable

from pinard_bot.inbound.verbs import decisions, lessons, parcelles, people, reports, schedules
from pinard_bot.inbound.verbs.call import Call

HANDLERS: dict[str, Callable[[Call], Awaitable[object]]] = {
    **decisions.HANDLERS,
    **lessons.HANDLERS,
    **parcelles.HANDLERS,
    **people.HANDLERS,
    **reports.HANDLERS,
    **schedules.HANDLERS,
}
