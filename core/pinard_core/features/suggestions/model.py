"""What one session has suggested, so that it repeats nothing and stays within its limit."""

from pinard_core.agent_side.tools import MOST_SUGGESTIONS
from pinard_core.features.lessons.model import plain
from pinard_core.model.errors import Refused
from pinard_core.model.names import digest
from pinard_core.model.record import ReadOnDemand


class Suggested(ReadOnDemand):
    """It has the session's id."""

    table = "suggested"
    collected = True

    # A digest of each suggestion.
    marks: tuple[str, ...] = ()


def counted(before: Suggested, kind: str, vigne: str, text: str) -> Suggested:
    """The record with one more. Refuses a repeat, whatever people made of the first."""
    if (mark := digest(f"{kind} {vigne} {plain(text)}", 12)) in before.marks:
        raise Refused("You have suggested that already. Go on with your work.")
    if len(before.marks) >= MOST_SUGGESTIONS:
        raise Refused(f"A session can make {MOST_SUGGESTIONS} suggestions. Say any more in your answer.")
    return before.but(marks=(*before.marks, mark))
