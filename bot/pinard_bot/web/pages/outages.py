"""Whether the bus and the daemon are there, and what a page says when one is not."""

import contextlib

from pinard_core.bus.client import Bus
from pinard_core.bus.connection import NobodyThere
from pinard_core.model.errors import PinardError
from pinard_core.model.record import Record

BUS_DOWN = "Pinard's bus is down. This page may be out of date, and nothing can be sent."
NOT_SENT = "That was not sent, because Pinard's bus is down. What you typed is kept."
DAEMON_DOWN = "Pinard's daemon is down. Messages still reach running agents, and other commands wait for it."
SAVED = "That is saved, and will run when the daemon is back. There is no need to send it again."

_PROBE_SECONDS = 2


async def daemon_is_down(bus: Bus, principal: str) -> bool:
    """Whether nothing listens for queries. A daemon refuses this one, and a slow one is not down."""
    with contextlib.suppress(PinardError):
        try:
            await bus.ask_daemon(bus.subjects.query(principal, "ping"), Record(), _PROBE_SECONDS)
        except NobodyThere:
            return True
    return False


async def outage(bus: Bus, principal: str) -> str:
    """What is down, in words. Empty if nothing is."""
    if not bus.connection.connected:
        return BUS_DOWN
    return DAEMON_DOWN if await daemon_is_down(bus, principal) else ""
