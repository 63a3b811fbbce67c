"""Opening asks, answering the agent that waits on one, and closing those that events have overtaken."""

import secrets

from pinard_core.features.asks.model.reminders import Audience, opened
from pinard_core.model.asks import Ask, Details, Kind
from pinard_core.model.cards import Part
from pinard_core.model.messages import Control
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import Origin, Session
from pinard_core.store.change import Change


def open_ask(
    change: Change,
    session: Session | None,
    kind: Kind,
    title: str,
    parts: tuple[Part, ...],
    details: Details | None = None,
    origin: Origin | None = None,
) -> Ask:
    """Save a new ask. One with no session gives its `vigne` among its details."""
    details = details or kind.details()
    assert isinstance(details, kind.details)
    while change.get(Ask, id := secrets.token_hex(4)):
        pass
    ask = Ask(
        id=id,
        kind=kind.name,
        session=session.id if session else "",
        session_title=session.title if session else "",
        private=bool(session and session.private),
        vigne=session.vigne if session else details.vigne,
        origin=origin,
        title=title,
        parts=parts,
        about=details.stored(),
        created_at=change.now,
    )
    if session and session.post == "reviewer":
        ask = ask.but(outcome="Nobody is asked about a reviewer. Its review says what became of it.")
    # In the same write, so that no surface can post the card without its mentions.
    change.save(ask := opened(ask, _audience(change, ask, session)))
    return ask


def open_asks(change: Change, kind: Kind, session: str = "") -> list[Ask]:
    """The open asks of that kind: all of them, or one session's."""
    return [
        ask for ask in change.live(Ask).values() if ask.kind == kind.name and session in ("", ask.session)
    ]


def answer_request(
    change: Change, session: Session, request: str, *, allow: bool, timed_out: bool = False
) -> None:
    answer = Control(action="permission", launch=session.launch, request=request, allow=allow)
    change.control(session, answer.but(timed_out=timed_out))


def audience_of(change: Change, ask: Ask) -> Audience:
    return _audience(change, ask, change.get(Session, ask.session) if ask.session else None)


def _audience(change: Change, ask: Ask, session: Session | None) -> Audience:
    directory = change.get(Directory, Directory().id) or Directory()
    named = ask.details.people
    if wanted := {name: person for name, person in directory.people.items() if name in named}:
        return Audience(wanted)
    return Audience(directory.people, session.started_by if session else "")


def close_overtaken(change: Change, session: Session) -> None:
    for ask in change.live(Ask).values():
        if ask.session == session.id and (why := _overtaken(ask, session)):
            change.save(ask.but(outcome=why))


def _overtaken(ask: Ask, session: Session) -> str:
    kind = ask.policy
    if kind.ends_with_session and (session.ending or session.ended):
        return "No longer needed: the session was ended."
    return kind.overtaken(kind.details.of(ask), session) if kind.overtaken else ""
