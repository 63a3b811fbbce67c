"""The asks about a budget that is spent: a session's own, or a shared one."""

from dataclasses import replace

from pinard_core.model.asks import KILL, SEEN, Details, Kind, Option
from pinard_core.model.roles import Role

HOLD = "budget"


class Overspent(Details):
    budget: str
    # What Allow more lets it reach.
    ceiling: float


_MORE = Option("Allow more", "Raised", tone="good")
BUDGET = Kind("budget", {"raise": _MORE, "kill": KILL, "ack": SEEN}, details=Overspent)
SHARED_BUDGET = Kind(
    "shared_budget", {"raise": replace(_MORE, role=Role.APPROVER), "ack": SEEN}, details=Overspent, hold=HOLD
)
