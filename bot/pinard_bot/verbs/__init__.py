"""The verbs of features that stand apart from a session's core, a module for each feature."""

from collections.abc import Awaitable, Callable

from pinard_bot.call import Call
from pinard_bot.context import Context
from pinard_bot.verbs import attention, brake, cost, dashboard, grants, help, merges, parcelles, record, undo

HANDLERS: dict[str, Callable[[Context, Call], Awaitable[None]]] = {
    **dashboard.HANDLERS,
    **parcelles.HANDLERS,
    **attention.HANDLERS,
    **brake.HANDLERS,
    **cost.HANDLERS,
    **grants.HANDLERS,
    **help.HANDLERS,
    **merges.HANDLERS,
    **record.HANDLERS,
    **undo.HANDLERS,
}
