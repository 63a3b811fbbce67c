"""The ask about a session whose host is away."""

from pinard_core.model.asks import KILL, SEEN, Kind, Option

_MOVE = Option("Move", "Moved", tone="good")
HOST_LOST = Kind("host_lost", {"move": _MOVE, "kill": KILL, "ack": SEEN}, "urgent", worker_unknown=True)
