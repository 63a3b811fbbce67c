"""A session's inbox: changing a message that waits there, and taking up a turn that was cut short."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, aclosing
from functools import partial

from pinard_core.bus import subjects
from pinard_core.bus.client import decode, place_of
from pinard_core.bus.connection import Msg
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to
from pinard_core.features.sessions.daemon.queued import answer_queued
from pinard_core.features.sessions.model import Amend, Unfinished, check_author, resumption, still_owing
from pinard_core.features.sessions.queued import QueuedQuery
from pinard_core.model.cards import Card, Part
from pinard_core.model.commands import Result
from pinard_core.model.events import TurnEnded
from pinard_core.model.lifecycle import awake
from pinard_core.model.limits import check_message
from pinard_core.model.messages import Control, InboxMessage, Rewording
from pinard_core.model.names import digest
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.model.text import with_conversation_of
from pinard_core.store.change import Change
from pinard_core.system.service import retry_forever, woken


def reading(daemon: Daemon, session: Session) -> AbstractAsyncContextManager[AsyncIterator[Msg]]:
    """Every message that the session has been sent so far, oldest first."""
    subject = daemon.bus.subjects.inbox(session.address).subject
    return aclosing(daemon.bus.connection.read(subjects.INBOXES, subject, follow=False))


async def amend(daemon: Daemon, change: Change, command: Amend, actor: Actor) -> Result:
    """Pass the change on to the worker, which owns the queue. An empty answer leaves it to the thread."""
    session = daemon.store.session_named(command.session)
    sent, from_last = await _find(daemon, session, command.message)
    if not sent:
        # It was never for the agent.
        return Result(text="", session=session.id)
    check_author(command, sent, actor, daemon.config.directory())
    check_message(command.text or "")
    text = None if command.text is None else with_conversation_of(sent.message, command.text)
    rewording = Rewording(id=command.id, message=sent.id, sender=sent.sender, text=text)
    if from_last >= await daemon.bus.queued(session.address):
        change.tell(session, Card(tone="attention", parts=(Part(text=rewording.too_late),)))
        return Result(text="", session=session.id)
    change.control(session, Control(action="amend", launch=session.launch, rewording=rewording))
    kept = f"{session.id} is not running. Your change is kept, and is made before the agent reads on."
    return Result(text="" if awake(session) else kept, session=session.id)


async def _find(daemon: Daemon, session: Session, id: str) -> tuple[InboxMessage | None, int]:
    """The message, and how many were sent after it."""
    found, later = None, 0
    async with reading(daemon, session) as envelopes:
        async for envelope in envelopes:
            message = decode(InboxMessage, envelope)
            found, later = (message, 0) if message and message.id == id else (found, later + 1)
    return found, later


def resume(daemon: Daemon, change: Change, session: Session, turn: TurnEnded) -> None:
    """Have the message queued that takes up that turn. A hold keeps it waiting."""
    id = digest(f"{session.id} {turn.seq}")
    change.save(cut := Unfinished(id=id, session=session.id, message=turn.message, origin=turn.origin))
    # The store does not have this change yet, so it shows the session before the turn ended.
    before = daemon.store.live(Session)[session.id].merge_request
    if before and session.merge_request:
        change.save(session.but(merge_request=still_owing(session.merge_request, before, cut)))


async def _first_message(daemon: Daemon, turn: Unfinished) -> InboxMessage | None:
    """The message that began the turn. None if the agent began it, or it was typed in the pane."""
    session = daemon.store.get(Session, turn.session)
    assert session
    async with reading(daemon, session) as envelopes:
        async for envelope in envelopes:
            message = decode(InboxMessage, envelope)
            if message and (message.id or f"inbox:{place_of(envelope)}") == turn.message:
                return message
    return None


async def _send_forever(daemon: Daemon) -> None:
    changed = changes_to(daemon, Unfinished)
    while True:
        for turn in daemon.store.live(Unfinished).values():
            first = await retry_forever(partial(_first_message, daemon, turn))
            with daemon.store.change() as change:
                change.send(change.session(turn.session), resumption(turn, first))
                change.save(turn.but(sent=True))
        await woken(changed, None)


DUTY = Duty(_send_forever, verbs={Amend.verb: amend}, queries={QueuedQuery.verb: answer_queued})
