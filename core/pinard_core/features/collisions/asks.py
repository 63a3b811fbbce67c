"""The ask about two sessions whose changes would conflict."""

from pinard_core.model.asks import IGNORE, Details, Kind, Option


class Rival(Details):
    # The older session.
    other: str


_WAIT = Option("Make this one wait", "Made to wait", tone="good")
_OTHER = Option("Make the other wait", "The other was made to wait")
COLLISION = Kind(
    "collision", {"wait": _WAIT, "other": _OTHER, "ignore": IGNORE}, details=Rival, holds_up=False
)
