"""Who is shown a session whose task was given in a private place."""

from typing import Protocol, TypeVar

from pinard_core.model.asks import Ask, can_decide
from pinard_core.model.chats import chats, is_direct
from pinard_core.model.errors import Refused
from pinard_core.model.events import BtwReply, Event
from pinard_core.model.record import Stored
from pinard_core.model.roles import Actor, Directory, Role
from pinard_core.model.sessions import Origin, Session, names_conductor

S = TypeVar("S", bound=Stored)


class View(Protocol):
    """The live records, as a surface or the daemon has them."""

    def live(self, kind: type[S]) -> dict[str, S]: ...

    def current(self, kind: type[S], id: str) -> S | None: ...

    @property
    def directory(self) -> Directory: ...


def may_see(view: View, actor: Actor, session: Session | None, at: Origin | None = None) -> bool:
    """A private session is for who started it, who speaks from its place, and who must decide for it.

    An admin outside chat sees all, as they can read the installation's files.
    """
    if not (session and session.private) or actor.name == session.started_by:
        return True
    if actor.may(Role.ADMIN) and actor.speaker.surface not in chats():
        return True
    if at and _is_place_of(session, at):
        return True
    asks = (ask for ask in view.live(Ask).values() if ask.session == session.id)
    return any(_falls_to(view, actor, ask, session.started_by) for ask in asks)


def require_sight(view: View, actor: Actor, session: Session, at: Origin | None = None) -> Session:
    if not may_see(view, actor, session, at):
        raise Refused(f"That session is private: {session.started_by} started it in a private place.")
    return session


def visible_asks(view: View, actor: Actor, at: Origin | None = None) -> list[Ask]:
    asks = view.live(Ask).values()
    return [ask for ask in asks if may_see_ask(view, actor, ask, at)]


def may_see_ask(view: View, actor: Actor, ask: Ask, at: Origin | None = None) -> bool:
    if place := direct_origin(ask):
        return _may_see_direct(actor, ask, place, at)
    if (session := view.current(Session, ask.session)) or not ask.private:
        # One that has closed no longer shows its session, but its deciders learn the outcome.
        return may_see(view, actor, session, at) or bool(
            session and _falls_to(view, actor, ask, session.started_by)
        )
    # It has outlived its private session.
    return actor.name in ask.details.people or (
        actor.may(Role.ADMIN) and actor.speaker.surface not in chats()
    )


def direct_origin(ask: Ask) -> Origin | None:
    """The direct message to a conductor that raised the ask or the plan, if one did."""
    direct = ask.origin and is_direct(ask.origin)
    return ask.origin if direct and (names_conductor(ask.session) or ask.policy.follows_goal) else None


def _may_see_direct(actor: Actor, ask: Ask, place: Origin, at: Origin | None) -> bool:
    if at and (at.surface, at.channel or at.thread) == (place.surface, place.channel or place.thread):
        return True
    if ask.handling.assignee == actor.name or (
        actor.may(Role.ADMIN) and actor.speaker.surface not in chats()
    ):
        return True
    # Its writer may be a mere operator.
    return can_decide(ask, actor.name, actor.role) and not can_decide(ask, "", Role.OPERATOR)


def is_private(event: Event, session: Session) -> bool:
    """Whether it may come of a direct message to a conductor."""
    if not session.conducts:
        return False
    if isinstance(event, BtwReply):
        # A side question names its surface, but not its place there.
        return not event.surface or event.surface in chats()
    origin: Origin | None = getattr(event, "origin", None)
    return bool(origin and is_direct(origin))


def _is_place_of(session: Session, at: Origin) -> bool:
    origin = session.origin
    # A thread that people began can have fewer readers than its channel.
    return (at.surface, at.channel) == (origin.surface, origin.channel) and origin.thread in ("", at.thread)


def _falls_to(view: View, actor: Actor, ask: Ask, starter: str) -> bool:
    if ask.handling.assignee == actor.name:
        return True
    role = person.role if (person := view.directory.people.get(starter)) else None
    return can_decide(ask, actor.name, actor.role) and not can_decide(ask, starter, role)
