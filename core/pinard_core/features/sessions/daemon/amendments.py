"""Passes a change to a queued message on to the worker, which owns the queue."""

import contextlib

from pinard_core.bus import subjects
from pinard_core.bus.client import decode
from pinard_core.daemon.context import Daemon
from pinard_core.features.sessions.model import Amend, check_author
from pinard_core.model.cards import Card, Part
from pinard_core.model.commands import Result
from pinard_core.model.lifecycle import awake
from pinard_core.model.limits import check_message
from pinard_core.model.messages import Control, InboxMessage, Rewording
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


async def amend(daemon: Daemon, change: Change, command: Amend, actor: Actor) -> Result:
    """An empty answer leaves it to the thread to say how it went."""
    session = daemon.store.session_named(command.session)
    sent, from_last = await _find(daemon, session, command.message)
    if not sent:
        # It was never for the agent.
        return Result(text="", session=session.id)
    check_author(command, sent, actor, daemon.config.directory())
    check_message(command.text or "")
    rewording = Rewording(id=command.id, message=sent.id, sender=sent.sender, text=command.text)
    if from_last >= await daemon.bus.queued(session.address):
        change.tell(session, Card(tone="attention", parts=(Part(text=rewording.too_late),)))
        return Result(text="", session=session.id)
    change.control(session, Control(action="amend", launch=session.launch, rewording=rewording))
    kept = f"{session.id} is not running. Your change is kept, and is made before the agent reads on."
    return Result(text="" if awake(session) else kept, session=session.id)


async def _find(daemon: Daemon, session: Session, id: str) -> tuple[InboxMessage | None, int]:
    """The message, and how many were sent after it."""
    found, later = None, 0
    subject = daemon.bus.subjects.inbox(session.address).subject
    reader = daemon.bus.connection.read(subjects.INBOXES, subject, follow=False)
    async with contextlib.aclosing(reader) as envelopes:
        async for envelope in envelopes:
            message = decode(InboxMessage, envelope)
            found, later = (message, 0) if message and message.id == id else (found, later + 1)
    return found, later
