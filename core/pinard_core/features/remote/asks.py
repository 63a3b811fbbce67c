"""The ask about a session whose host is away."""

from pinard_core.model.asks import KILL, SEEN, Kind, Option

KINDS = (
    Kind("host_lost", {"move": Option("Move", "Moved", tone="good"), "kill": KILL, "ack": SEEN}, "urgent"),
)
