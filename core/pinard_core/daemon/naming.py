"""The session that a command names."""

from pinard_core.daemon.context import Daemon
from pinard_core.model.commands import SessionCommand
from pinard_core.model.conductors import pick_session, workers_in
from pinard_core.model.errors import Refused
from pinard_core.model.names import containing
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def named(daemon: Daemon, change: Change, command: SessionCommand) -> Session:
    running = change.live(Session)
    ended = () if containing(command.session, workers_in(running)) else daemon.store.ended_ids(Session)
    return change.session(pick_session(command.session, running, ended))


def live(daemon: Daemon, change: Change, command: SessionCommand) -> Session:
    session = named(daemon, change, command)
    if session.ended or session.ending:
        raise Refused(f"{session.id} has ended. Bring it back first: restore {session.id}")
    return session
