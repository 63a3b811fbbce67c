"""Learns where each session's threads are, and keeps Pinard's lines in merge requests' descriptions true."""

import asyncio
import logging
from functools import partial
from itertools import islice

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session, together
from pinard_core.features.merges.model.words import LINKS, ThreadLink, mark_of, owed
from pinard_core.model.errors import PinardError
from pinard_core.model.sessions import Session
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


async def _describe(daemon: Daemon, session: Session) -> None:
    def note(mark: str) -> None:
        with daemon.store.change() as change:
            change.save(change.session(session.id).but(described=mark))

    number, text = owed(session) or (0, "")
    # A write that is cut short may have landed.
    note("unknown")
    for pause in islice(pauses(1, 300), _MOST_TRIES):
        try:
            await daemon.forges.scm(session.vigne).describe(number, daemon.redact(text))
        except PinardError as error:
            log.warning("Could not update the description for %s: %s", session.id, error)
            await asyncio.sleep(pause)
        else:
            note(mark_of(session))
            return


async def _describe_forever(daemon: Daemon) -> None:
    # The local forge has no descriptions.
    await per_session(daemon.store, lambda s: owed(s) if s.push_url else None, partial(_describe, daemon))


DUTY = Duty(together(_hear_links, _describe_forever))
