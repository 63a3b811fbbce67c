"""The ask that shows one agent's plan for its task. `features/plans` has the conductors' plans."""

from pinard_core.model.asks import Details, Kind, Option
from pinard_core.model.sessions import Session

OUTDATED = "Outdated: the agent is working on a new plan."


def _overtaken(_: Details, session: Session) -> str:
    return OUTDATED if session.busy else ""


PLAN_FIRST = Kind(
    "plan_first",
    {
        "start": Option("Start", "Started", tone="good"),
        "changes": Option("Request changes", "Changes requested", question="What should change in the plan?"),
    },
    overtaken=_overtaken,
)
