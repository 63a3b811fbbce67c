"""Queues, for each turn that was cut short, the message that takes it up. A hold keeps that waiting."""

import contextlib
from functools import partial

from pinard_core.bus import subjects
from pinard_core.bus.client import decode, place_of
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to
from pinard_core.features.sessions.model import Unfinished, resumption, still_owing
from pinard_core.model.events import TurnEnded
from pinard_core.model.messages import InboxMessage
from pinard_core.model.names import digest
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change
from pinard_core.system.service import retry_forever, woken


def resume(daemon: Daemon, change: Change, session: Session, turn: TurnEnded) -> None:
    id = digest(f"{session.id} {turn.seq}")
    change.save(cut := Unfinished(id=id, session=session.id, message=turn.message, origin=turn.origin))
    # The store does not have this change yet, so it shows the session before the turn ended.
    before = daemon.store.live(Session)[session.id].merge_request
    if before and session.merge_request:
        change.save(session.but(merge_request=still_owing(session.merge_request, before, cut)))


async def _first_message(daemon: Daemon, turn: Unfinished) -> InboxMessage | None:
    """None for a turn that the agent began by itself, or that was typed in its pane."""
    session = daemon.store.get(Session, turn.session)
    assert session
    subject = daemon.bus.subjects.inbox(session.address).subject
    reader = daemon.bus.connection.read(subjects.INBOXES, subject, follow=False)
    async with contextlib.aclosing(reader) as envelopes:
        async for envelope in envelopes:
            message = decode(InboxMessage, envelope)
            if message and (message.id or f"inbox:{place_of(envelope)}") == turn.message:
                return message
    return None


async def _send_forever(daemon: Daemon) -> None:
    stirred = changes_to(daemon, Unfinished)
    while True:
        for turn in daemon.store.live(Unfinished).values():
            first = await retry_forever(partial(_first_message, daemon, turn))
            with daemon.store.change() as change:
                change.send(change.session(turn.session), resumption(turn, first))
                change.save(turn.but(sent=True))
        await woken(stirred, None)


DUTY = Duty(_send_forever)
