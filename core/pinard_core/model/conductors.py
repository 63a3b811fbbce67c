"""Conductors among the sessions: their names, and telling them from workers."""

from collections.abc import Collection, Mapping

from pinard_core.model.names import pick_by_part
from pinard_core.model.sessions import Session

REGISSEUR = "regisseur"
# The régisseur's place in subjects. No real parcelle can have this name.
NO_PARCELLE = "_vignoble"
# The `type` of a message that brings a conductor a batch of events.
NEWS = "news"
_MAITRE = "--maitre"


def conductor_name(parcelle: str = "") -> str:
    """That parcelle's maître or, with none, the régisseur."""
    return f"{parcelle}{_MAITRE}" if parcelle not in ("", NO_PARCELLE) else REGISSEUR


def names_conductor(name: str) -> bool:
    """A worker's name ends in hex digits, so it never does."""
    return name == REGISSEUR or name.endswith(_MAITRE)


def workers_in(sessions: Mapping[str, Session]) -> dict[str, Session]:
    """What people mean by "the sessions"."""
    return {name: session for name, session in sessions.items() if not session.conducts}


def pick_session(part: str, live: Collection[str], ended: Collection[str] = ()) -> str:
    """A conductor answers only to its whole name, so that it makes no other name ambiguous."""

    def offered(names: Collection[str]) -> list[str]:
        return [name for name in names if name == part or not names_conductor(name)]

    return pick_by_part("session", part, offered(live), offered(ended))
