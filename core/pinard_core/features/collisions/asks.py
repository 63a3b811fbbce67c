"""The ask about two sessions whose changes would conflict."""

from pinard_core.model.asks import IGNORE, Kind, Option

KINDS = (
    Kind(
        "collision",
        {
            "wait": Option("Make this one wait", "Made to wait", tone="good"),
            "other": Option("Make the other wait", "The other was made to wait"),
            "ignore": IGNORE,
        },
        holds_up=False,
    ),
)
