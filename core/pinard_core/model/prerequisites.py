"""A session that waits for others to merge. It has one hold for each, which is all that records the wait."""

from collections.abc import Mapping

from pinard_core.model.errors import Refused
from pinard_core.model.sessions import Session

_KEY = "after:"


def hold_key(first: str) -> str:
    return _KEY + first


def awaited(session: Session) -> list[str]:
    return [key.removeprefix(_KEY) for key in session.holds if key.startswith(_KEY)]


def waits_for(id: str, first: str, sessions: Mapping[str, Session]) -> bool:
    """Directly, or through others."""
    reached = [id]
    for one in reached:
        reached += {*(awaited(sessions[one]) if one in sessions else [])} - {*reached}
    return first in reached[1:]


def wait_sentence(first: str) -> str:
    return f"Waits for {first} to merge."


def has_merged(session: Session) -> bool:
    return session.merge_request is not None and session.merge_request.seen.state == "merged"


def _lands_elsewhere(first: Session, then: Session) -> bool:
    return first.vigne == then.vigne and first.target != then.target


def obstacle(first: Session, then: Session) -> str:
    """Why `then` will not get the work of `first` by waiting. Empty while it may, and once it has."""
    if not has_merged(first):
        return f"{first.id} ended without merging." if first.ended else ""
    if _lands_elsewhere(first, then):
        return f"{first.id} was merged into {first.target}, and this session starts from {then.target}."
    return ""


def check_targets(first: Session, then: Session, name: str) -> None:
    if _lands_elsewhere(first, then):
        raise Refused(
            f"{name} merges into {first.target}, so a session that starts from {then.target} would not have "
            "its work. Give both the same parcelle or target branch."
        )


def waiting(session: Session, firsts: list[Session]) -> Session:
    """The draft, held until each of those has merged."""
    for first in firsts:
        if first.conducts:
            raise Refused(f"{first.id} is a conductor, and has nothing to merge.")
        check_targets(first, session, first.id)
        if why := obstacle(first, session):
            raise Refused(f"{why} Restore it first, or leave it out of --after.")
    holds = {hold_key(first.id): wait_sentence(first.id) for first in firsts if not has_merged(first)}
    return session.but(holds=session.holds | holds)
