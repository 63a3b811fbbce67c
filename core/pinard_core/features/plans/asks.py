"""The asks about a proposed plan, and about a session whose prerequisite did not merge."""

from pinard_core.features.plans.model import Plan
from pinard_core.model.asks import DISMISS, KILL, Details, Json, Kind, Option


class ProposedPlan(Details):
    plan: Json[Plan]


class Prerequisite(Details):
    # The session that was to merge first.
    first: str


PLAN = Kind(
    "plan",
    {"start": Option("Start", "Started", tone="good"), "dismiss": DISMISS},
    details=ProposedPlan,
    starts=lambda proposed: len(proposed.plan.steps),
    follows_goal=True,
)
NOT_MERGED = Kind(
    "not_merged", {"start": Option("Start anyway", "Started"), "kill": KILL}, details=Prerequisite
)
