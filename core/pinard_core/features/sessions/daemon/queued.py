"""Answers which messages wait in a session's inbox, which no surface may read itself."""

from pinard_core.bus.client import decode, place_of
from pinard_core.daemon.context import Daemon
from pinard_core.features.sessions.queued import Queued, QueuedQuery, queued
from pinard_core.model.messages import Control, InboxMessage
from pinard_core.model.roles import Actor


async def answer_queued(daemon: Daemon, query: QueuedQuery, actor: Actor) -> Queued:
    session = daemon.store.session_named(query.session)
    connection, names = daemon.bus.connection, daemon.bus.subjects
    unread = [
        message.but(id=message.id or f"inbox:{place_of(envelope)}")
        for envelope in await connection.unread(names.inbox(session.address))
        if (message := decode(InboxMessage, envelope))
    ]
    if not unread:
        return Queued()
    controls = names.control(session.address)
    reworded = {
        control.rewording.message: control.rewording.text
        async for envelope in connection.read(controls.stream, controls.subject, follow=False)
        if (control := decode(Control, envelope)) and control.rewording
    }
    return queued(session, unread, reworded, daemon.redact)
