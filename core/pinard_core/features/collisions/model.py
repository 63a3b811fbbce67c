"""Two sessions whose changes would conflict: which are worth a trial merge, and what people are told."""

from collections.abc import Iterable, Iterator, Sequence

from pinard_core.features.plans.model import awaited
from pinard_core.model.cards import Card, Part
from pinard_core.model.names import digest
from pinard_core.model.record import ReadOnDemand
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, first_few

_MOST_FILES = 10


class Collision(ReadOnDemand):
    """A pair that has been warned."""

    table = "collisions"


def pair_id(one: Session, other: Session) -> str:
    return digest(" ".join(sorted((one.id, other.id))))


def in_flight(session: Session) -> bool:
    """Whether it has commits that may yet be merged."""
    request = session.merge_request
    unmerged = not request or (request.seen.state == "open" and not request.untracked)
    return bool(session.work.head) and unmerged and not (session.ending or session.ended)


def rivals(session: Session, sessions: Iterable[Session]) -> Iterator[Session]:
    """The sessions that race it to the same branch."""
    for other in filter(in_flight, sessions):
        ordered = session.id in awaited(other) or other.id in awaited(session)
        if (
            other.id != session.id
            and (other.vigne, other.target) == (session.vigne, session.target)
            and not ordered
        ):
            yield other


def warning(other: Session, paths: Sequence[str]) -> Card:
    lines = first_few([clip(path, 120) for path in paths], _MOST_FILES)
    parts = (Part(label="They conflict in", style="code", text="\n".join(lines)),)
    return Card(title=f"These changes would conflict with those of {other.id}", tone="attention", parts=parts)
