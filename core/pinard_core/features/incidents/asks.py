"""The ask about a failure that several sessions share."""

from pinard_core.model.asks import SEEN, Kind, Option

KINDS = (
    Kind(
        "incident",
        {
            "fix": Option("Spawn a fixer", "Fixer requested", tone="good"),
            "dismiss": Option("Dismiss", "Dismissed"),
            "ack": SEEN,
        },
    ),
)
