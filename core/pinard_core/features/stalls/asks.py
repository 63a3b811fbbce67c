"""The asks about a session that has waited too long."""

from pinard_core.model.asks import KILL, RETRY_OR_KILL, SEEN, Details, Kind, Option


class Stall(Details):
    # The key of the `Wait`.
    wait: str
    pipeline: str


STALLED = Kind("stalled", {"kill": KILL, "ack": SEEN}, details=Stall)
_RUN_AGAIN = Option("Run them again", "Run again", tone="good")
CHECKS_STALLED = Kind("checks_stalled", RETRY_OR_KILL | {"retry": _RUN_AGAIN}, details=Stall)
