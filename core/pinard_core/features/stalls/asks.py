"""The asks about a session that has waited too long."""

from pinard_core.model.asks import KILL, RETRY_OR_KILL, SEEN, Kind, Option

KINDS = (
    Kind("stalled", {"kill": KILL, "ack": SEEN}),
    Kind("checks_stalled", RETRY_OR_KILL | {"retry": Option("Run them again", "Run again", tone="good")}),
)
