"""Keeps descriptions true on the forge: the agent's words, and Pinard's lines on threads and approvals."""

import asyncio
import logging
from collections.abc import Hashable
from functools import partial
from itertools import islice

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session, together
from pinard_core.features.descriptions.model import credits, text
from pinard_core.features.descriptions.model.credits import LINKS, ThreadLink
from pinard_core.model.cards import Card, Part
from pinard_core.model.errors import PinardError
from pinard_core.model.sessions import Session
from pinard_core.plugins.protocols.scm import Rewording
from pinard_core.system.service import pauses, retry_forever

log = logging.getLogger(__name__)

# About an hour's worth.
_MOST_TRIES = 20


async def _hear_links(daemon: Daemon) -> None:
    async for entry in daemon.bus.notes.entries(f"{LINKS}.>", follow=True):
        link = ThreadLink.model_validate_json(entry.value)
        with daemon.store.change() as change:
            if session := change.get(Session, link.session):
                change.save(session.but(threads=session.threads | {link.surface: link.url}))
        await retry_forever(partial(daemon.bus.notes.remove_revision, entry.revision))


def _owed(session: Session) -> Hashable | None:
    """The next write. They go one at a time, as each reads the whole description and saves it again."""
    if write_up := text.unwritten(session):
        return session.request.seen.number, write_up
    return credits.owed(session)


async def _write(daemon: Daemon, session: Session) -> None:
    write = _reword if text.unwritten(session) else _credit
    for pause in islice(pauses(1, 300), _MOST_TRIES):
        try:
            return await write(daemon, session)
        except PinardError as error:
            log.warning("Could not update the description for %s: %s", session.id, error)
            await asyncio.sleep(pause)
    if write is _reword:
        _reworded(daemon, session, "The forge did not take the agent's new title and description.")
    return None


async def _reword(daemon: Daemon, session: Session) -> None:
    scm, number = daemon.forges.scm(session.vigne), session.request.seen.number
    proposal = text.proposal(session, daemon.vigne(session.vigne).default_branch)
    # An outside plugin that lacks the call answers None.
    kept = (isinstance(scm, Rewording) and await scm.reword(number, proposal)) or ()
    news = f"The agent wrote a new {' and '.join(kept)}. Pinard left what a person has written on the forge."
    _reworded(daemon, session, news if kept else "")
    # So that the merge, which may come next, has the new title.
    daemon.forges.changed(session.vigne, number)


def _reworded(daemon: Daemon, session: Session, news: str) -> None:
    with daemon.store.change() as change:
        now = change.session(session.id)
        if now.write_up and now.write_up == session.write_up:
            change.save(now.but(write_up=now.write_up.but(written=session.request.seen.number)))
            if news:
                change.tell(now, Card(parts=(Part(text=news),)))


async def _credit(daemon: Daemon, session: Session) -> None:
    def note(mark: str) -> None:
        with daemon.store.change() as change:
            change.save(change.session(session.id).but(described=mark))

    number, lines = credits.owed(session) or (0, "")
    # A write that is cut short may have landed.
    note("unknown")
    await daemon.forges.scm(session.vigne).describe(number, daemon.redact(lines))
    note(credits.mark_of(session))


async def _write_forever(daemon: Daemon) -> None:
    await per_session(daemon.store, _owed, partial(_write, daemon))


DUTY = Duty(together(_hear_links, _write_forever))
