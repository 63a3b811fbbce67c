"""The asks about a budget that is spent: a session's own, or a shared one."""

from pinard_core.model.asks import KILL, SEEN, Kind, Option
from pinard_core.model.roles import Role

KINDS = (
    Kind("budget", {"raise": Option("Allow more", "Raised", tone="good"), "kill": KILL, "ack": SEEN}),
    Kind("shared_budget", {"raise": Option("Allow more", "Raised", Role.APPROVER, "good"), "ack": SEEN}),
)
