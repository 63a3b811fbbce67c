"""Where a session stands on the board, and whether a filter lets it through."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum

from pinard_core.model.asks import Ask
from pinard_core.model.sessions import Session, Status


class Lane(Enum):
    PERSON = "Needs a person"
    WORKING = "Working"
    REVIEW = "In review"
    DONE = "Done"


_RESTING = (Status.IDLE, Status.PARKED)
_IN_REVIEW = (Status.CI_RUNNING, Status.CI_FAILED, Status.CONFLICT, Status.DRAFT, Status.MERGING)
_ENDING = (Status.MERGED, Status.MR_CLOSED, Status.STOPPING)


def holding_up(session: str, asks: Collection[Ask]) -> list[Ask]:
    """An ask that can only be acknowledged is news: the session does not wait for it."""
    return [ask for ask in asks if ask.session == session and set(ask.options) != {"ack"}]


def lane_of(session: Session, *, asked: bool) -> Lane:
    if session.ended:
        return Lane.DONE
    status = session.status
    if asked or status.needs_a_person or status in _RESTING:
        return Lane.PERSON
    return Lane.DONE if status in _ENDING else Lane.REVIEW if status in _IN_REVIEW else Lane.WORKING


def rank(session: Session, lane: Lane) -> tuple[bool, float]:
    """The longest wait for a person comes first. Elsewhere the newest does, and work moves no tile."""
    if lane is Lane.PERSON:
        return session.status in _RESTING, session.since.timestamp()
    return False, -(session.since if lane is Lane.DONE else session.created_at).timestamp()


@dataclass(frozen=True)
class Filter:
    words: str = ""
    project: str = ""
    parcelle: str = ""

    def admits(self, session: Session) -> bool:
        if self.project not in ("", session.vigne) or self.parcelle not in ("", session.parcelle):
            return False
        if not self.words:
            return True
        text = (
            f"{session.id} {session.title} {session.branch} {session.driver} {session.started_by}".casefold()
        )
        return all(word in text for word in self.words.casefold().split())
