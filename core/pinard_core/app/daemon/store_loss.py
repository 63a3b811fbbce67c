"""After the bus has lost its store: sends again what the daemon's files know, and says what they do not."""

import logging
from functools import partial

from pinard_core.bus.store_loss import meeting, view_stream
from pinard_core.daemon.context import Daemon
from pinard_core.features.conductors.model.news import PendingNews
from pinard_core.features.sessions.model import first_message
from pinard_core.model.cards import Card, Part
from pinard_core.model.lifecycle import awake
from pinard_core.model.messages import Control
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change
from pinard_core.system.service import retry_forever

log = logging.getLogger(__name__)

_NOTICE = Card(
    title="The bus lost its store, and this session goes on here.",
    tone="attention",
    parts=(
        Part(text="Messages and attachments that the agent had not yet taken are gone. Send them again."),
        Part(text="If it had another thread, nobody reads replies there. Write here."),
    ),
)


async def recover(daemon: Daemon) -> None:
    bus, store = daemon.bus, daemon.store
    async with meeting(bus, view_stream(bus), daemon.vignoble.state / "daemon-store") as replaced:
        if not replaced:
            return
        log.warning("The bus has lost its store. Sessions and asks come back from the daemon's files.")
        # A parked session's too, or a message for it would not be counted as waiting.
        for session in store.live(Session).values():
            await retry_forever(partial(bus.open_mailboxes, session.address))
        with store.change() as change:
            change.notify(
                "The bus lost its store. Open sessions and asks have new threads and cards.", "warning"
            )
            for hearing in change.live(PendingNews).values():
                change.save(hearing.but(last={}))
            for session in change.live(Session).values():
                _send_again(change, session)


def _send_again(change: Change, session: Session) -> None:
    if awake(session):
        change.control(session, Control(action="hold" if session.holds else "release", launch=session.launch))
    if session.conducts or session.ending:
        return
    change.tell(session, _NOTICE)
    # A session that was made for an existing merge request was never sent a task.
    if not (session.busy or session.last_turn or session.merge_request):
        change.send(session, first_message(session))
