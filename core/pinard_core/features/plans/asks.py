"""The asks about a proposed plan, and about a session whose prerequisite did not merge."""

from pinard_core.model.asks import KILL, Kind, Option

KINDS = (
    Kind(
        "plan", {"start": Option("Start", "Started", tone="good"), "dismiss": Option("Dismiss", "Dismissed")}
    ),
    Kind("not_merged", {"start": Option("Start anyway", "Started"), "kill": KILL}),
)
