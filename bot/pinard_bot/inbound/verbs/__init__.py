"""The verbs of features that stand apart from a session's core, a module for each feature."""

from collections.abc import Awaitable, Callable

from pinard_bot.inbound.verbs import (
    attention,
    cost,
    dashboard,
    freeze,
    grants,
    help,
    merges,
    parcelles,
    record,
    undo,
)
from pinard_bot.inbound.verbs.call import Call
from pinard_bot.outbound.context import Context

HANDLERS: dict[str, Callable[[Context, Call], Awaitable[None]]] = {
    **dashboard.HANDLERS,
    **parcelles.HANDLERS,
    **attention.HANDLERS,
    **freeze.HANDLERS,
    **cost.HANDLERS,
    **grants.HANDLERS,
    **help.HANDLERS,
    **merges.HANDLERS,
    **record.HANDLERS,
    **undo.HANDLERS,
}
