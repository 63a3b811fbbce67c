"""Holds a laptop to what its person may see. The bot and the dashboard apply the same rule themselves."""

import contextlib
from typing import TypeVar

from pinard_core.daemon.context import Daemon
from pinard_core.model.asks import Ask
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.limits import PREREQUISITES
from pinard_core.model.privacy import may_see_ask, require_sight
from pinard_core.model.record import Record, Stored
from pinard_core.model.remote.enrolment import Enrolment
from pinard_core.model.roles import Actor, Directory
from pinard_core.model.sessions import Session

S = TypeVar("S", bound=Stored)


class StoreView:
    """The daemon's own records, in the shape of a surface's view."""

    def __init__(self, daemon: Daemon) -> None:
        self._store = daemon.store

    def live(self, kind: type[S]) -> dict[str, S]:
        return self._store.live(kind)

    def current(self, kind: type[S], id: str) -> S | None:
        return self._store.live(kind).get(id)

    @property
    def directory(self) -> Directory:
        return self.current(Directory, Directory().id) or Directory()


def check_sight(daemon: Daemon, principal: str, actor: Actor, message: Record) -> None:
    """Refuse a laptop's command, query or result that names a session or an ask hidden from its person."""
    store, view = daemon.store, StoreView(daemon)
    if principal not in store.live(Enrolment):
        return
    sessions, ask = [], None
    # A name that fits no one record is for the handler to explain.
    with contextlib.suppress(PinardError):
        for name in session_names(message):
            sessions.append(store.session_named(name))
    if (part := getattr(message, "ask", None)) is not None:
        with contextlib.suppress(PinardError):
            ask = store.named(Ask, "ask", part)
    for session in sessions:
        require_sight(view, actor, session)
    if ask and not may_see_ask(view, actor, ask):
        raise Refused("That ask is from a private session.")


def session_names(message: Record) -> list[str]:
    """The sessions that it names, up to as many as a handler accepts: each can cost a search of history."""
    session = getattr(message, "session", "")
    return [session] if session else list(getattr(message, "after", ()))[:PREREQUISITES]


def affected_by(record: Stored, sessions: dict[str, Session], asks: dict[str, Ask]) -> list[Stored]:
    """The private sessions, and then their asks, that the record's change may show or hide for someone."""
    private = {
        id: session
        for id, session in sessions.items()
        if session.private and (not isinstance(record, Ask) or record.session == id)
    }
    return [*private.values(), *(ask for ask in asks.values() if ask.session in private and ask != record)]
