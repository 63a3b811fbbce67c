"""The asks about issues: those that were waiting before Pinard first looked, and a stranger's."""

from pinard_core.model.asks import IGNORE, Details, Kind, Option


class HeldIssue(Details):
    """The details of an `untrusted_input` ask that is about an issue."""

    issue: str


BACKLOG = Kind(
    "issue_backlog", {"accept": Option("Start them all", "Started", tone="good"), "ignore": IGNORE}
)
