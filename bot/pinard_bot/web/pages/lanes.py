"""The board's lanes: which one a session stands in, in what order, and what the filter finds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from pinard_bot.model.cards import status_words
from pinard_core.features.freeze.model import frozen
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Tone
from pinard_core.model.sessions import Session, Status


class Lane(Enum):
    PERSON = "Needs a person"
    WORKING = "Working"
    REVIEW = "In review"
    WAITING = "Waiting"
    DONE = "Done"


_STATUSES = {
    Lane.WORKING: (Status.STARTING, Status.WORKING, Status.DETECTING),
    Lane.REVIEW: (
        Status.CI_QUEUED,
        Status.CI_RUNNING,
        Status.CI_FAILED,
        Status.CI_BLOCKED,
        Status.CIRCUIT_BREAKER,
        Status.CONFLICT,
        Status.DRAFT,
        Status.REVIEWING,
        Status.MERGEABLE,
        Status.MERGING,
    ),
    Lane.WAITING: (
        Status.QUEUED,
        Status.WAITING,
        Status.IDLE,
        Status.PARKED,
        Status.NEEDS_INPUT,
        Status.STUCK,
    ),
    Lane.DONE: (Status.MERGED, Status.MR_CLOSED, Status.STOPPING, Status.KILLED, Status.DONE),
}
_LANES = {status: lane for lane, statuses in _STATUSES.items() for status in statuses}


def holding_up(session: str, asks: Collection[Ask]) -> list[Ask]:
    """The asks that stand on the session's tile. A notice or a suggestion has a tile of its own."""
    return [ask for ask in asks if ask.session == session and ask.policy.priority != "info"]


def lane_of(session: Session, *, asked: bool) -> Lane:
    return Lane.PERSON if asked else _LANES[session.status]


def ask_rank(ask: Ask) -> tuple[bool, float]:
    """The longest wait comes first, so a new ask moves no other. What is snoozed or mere news comes last."""
    return bool(ask.handling.snoozed_until) or ask.policy.priority == "info", ask.created_at.timestamp()


def session_rank(session: Session, lane: Lane) -> tuple[bool, float]:
    """The newest comes first, and work moves no tile."""
    return False, -(session.since if lane is Lane.DONE else session.created_at).timestamp()


class Findable(NamedTuple):
    """What the filter knows of a tile."""

    project: str
    parcelle: str
    words: str


def status_of(session: Session) -> tuple[str, Tone]:
    """A session's status in words, which name a freeze."""
    return (
        ("Frozen", "neutral")
        if session.status is Status.WAITING and frozen(session)
        else status_words(session)
    )


def findable(session: Session | None, asks: Sequence[Ask], lane: Lane) -> Findable:
    """For a session, an ask, or both. Their secrets must be hidden already, or typing could spell one out."""
    words = [lane.value]
    for ask in asks:
        words += (ask.title, ask.vigne, ask.session_title, ask.handling.assignee)
    if not session:
        return Findable(asks[0].vigne, "", " ".join(words).casefold())
    words += (session.id, session.subject, session.task, session.branch, session.driver, session.started_by)
    words += (session.status, status_of(session)[0], *session.holds.values())
    return Findable(session.vigne, session.parcelle, " ".join(words).casefold())


@dataclass(frozen=True)
class Filter:
    words: str = ""
    project: str = ""
    parcelle: str = ""

    def admits(self, tile: Findable) -> bool:
        if self.project not in ("", tile.project) or self.parcelle not in ("", tile.parcelle):
            return False
        return all(word.strip("@\"'“”,") in tile.words for word in self.words.casefold().split())
