"""The ask about the issues that were waiting before Pinard first looked."""

from pinard_core.model.asks import IGNORE, Kind, Option

BACKLOG = Kind(
    "issue_backlog", {"accept": Option("Start them all", "Started", tone="good"), "ignore": IGNORE}
)
