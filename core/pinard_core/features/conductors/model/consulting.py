"""Talking to a conductor: who is there, and whom its words are for."""

from collections.abc import Iterable

from pinard_core.model.errors import Refused
from pinard_core.model.sessions import Origin, Session

OFF = (
    "There is no conductor. To turn conductors on, add this line to vignes.yaml:\nconductors: {}\n"
    "If they are on and it was killed, type: restore regisseur"
)


def regisseur_among(sessions: Iterable[Session]) -> Session | None:
    return next((s for s in sessions if s.post == "regisseur" and not (s.ended or s.ending)), None)


def regisseur(sessions: Iterable[Session]) -> Session:
    if not (found := regisseur_among(sessions)):
        raise Refused(OFF)
    return found


def unprompted(origin: Origin | None) -> bool:
    """Whether a turn with that origin was begun by no person."""
    return origin is None or origin.surface == "conductor"
