"""Polls each repository's recent comments, in a task of its own, so that a stuck forge holds up no other."""

import asyncio
import logging

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to
from pinard_core.features.mentions.daemon import acting
from pinard_core.features.mentions.model.records import Mention, MentionCursor, advance, cursor_id, mention_id
from pinard_core.features.tracking.daemon.continuing import tracker_of
from pinard_core.features.tracking.model import Adoption
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.limits import backoff
from pinard_core.model.record import Stored
from pinard_core.plugins.protocols.scm import ListsComments
from pinard_core.system import disk_space
from pinard_core.system.service import woken

log = logging.getLogger(__name__)

# In `poll_seconds`: every project is asked, even one with nothing to watch.
_POLLS_APART = 3
_LONGEST_PAUSE = 900


class Mentions:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        # By the id of each cursor.
        self._pollers: dict[str, tuple[asyncio.Event, asyncio.Task[None]]] = {}

    async def watch_forever(self) -> None:
        reloaded = changes_to(self._daemon)
        self._daemon.on_webhook.append(self._hurry)
        self._daemon.store.listeners.append(self._record_changed)
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._follow_config(tasks)
                await woken(reloaded, None)

    def _follow_config(self, tasks: asyncio.TaskGroup) -> None:
        vignes = self._daemon.config.vignes
        wanted = {cursor_id(vigne) for vigne in vignes.values() if vigne.repo}
        for id in self._pollers.keys() - wanted:
            self._pollers.pop(id)[1].cancel()
        for id in wanted - self._pollers.keys():
            due = asyncio.Event()
            self._pollers[id] = due, tasks.create_task(self._poll_forever(id, due))
        with self._daemon.store.change() as change:
            # So that nothing counts that was written while a project was not Pinard's.
            for id in change.live(MentionCursor).keys() - wanted:
                change.save(MentionCursor(id=id))
            for mention in change.live(Mention).values():
                if mention.vigne not in vignes:
                    change.save(mention.but(recent=None))

    def _hurry(self, vigne: str) -> None:
        settings = self._daemon.config.vignes.get(vigne)
        if settings and (poller := self._pollers.get(cursor_id(settings))):
            poller[0].set()

    def _record_changed(self, record: Stored) -> None:
        # A mention may be waiting for it.
        if isinstance(record, Adoption) and record.ended and self._daemon.store.live(Mention):
            self._hurry(record.vigne)

    def _vignes(self, id: str) -> list[str]:
        return [name for name, vigne in self._daemon.config.vignes.items() if cursor_id(vigne) == id]

    async def _poll_forever(self, id: str, due: asyncio.Event) -> None:
        """A failure is only logged: a token need not read comments, and others report a forge's faults."""
        failures = 0
        while vignes := self._vignes(id):
            try:
                await self._poll(id, vignes)
                failures = 0
            except Exception as error:
                if disk_space.ran_out(error):
                    raise
                if not failures:
                    trace = not isinstance(error, PinardError)
                    log.warning("Mentions in %s cannot be read. %s", vignes[0], error, exc_info=trace)
                failures += 1
            await self._attend(vignes)
            pause = _POLLS_APART * self._daemon.config.poll_seconds
            await woken(due, backoff(pause, max(pause, _LONGEST_PAUSE), max(0, failures - 3)))

    async def _poll(self, id: str, vignes: list[str]) -> None:
        daemon = self._daemon
        if not isinstance(scm := daemon.forges.scm(vignes[0]), ListsComments):
            return
        cursor = daemon.store.live(MentionCursor).get(id) or MentionCursor(id=id)
        try:
            found = await scm.recent_comments(cursor.since)
        except Refused as error:
            if not cursor.since:
                raise
            # The list is too long, and would only grow, so Pinard starts again from now.
            with daemon.store.change() as change:
                change.save(MentionCursor(id=id))
                missed = f"Mentions in {vignes[0]} may have been missed. {error}"
                change.notify(daemon.redact(missed), "warning")
            return
        if not found:
            return
        cursor, new = advance(cursor, found)
        with daemon.store.change() as change:
            change.save(cursor)
            for recent in new:
                # Where projects share a repository, a mention is for the first, unless another has a session.
                vigne = next((name for name in vignes if tracker_of(daemon, name, recent.number)), vignes[0])
                mention = Mention(id=mention_id(daemon.vigne(vigne), recent), vigne=vigne, recent=recent)
                wish = acting.wish_of(daemon.config, vigne, found.account, recent.comment)
                if wish and not change.get(Mention, mention.id):
                    change.save(mention)

    async def _attend(self, vignes: list[str]) -> None:
        live = [one for one in self._daemon.store.live(Mention).values() if one.vigne in vignes]
        for _, id in sorted((one.recent.created_at, one.id) for one in live if one.recent):
            try:
                await acting.attend(self._daemon, id)
            except Exception as error:
                if disk_space.ran_out(error):
                    raise
                trace = not isinstance(error, PinardError)
                log.warning("A mention in %s must wait. %s", vignes[0], error, exc_info=trace)


DUTY = Duty(lambda daemon: Mentions(daemon).watch_forever(), takes_comment=acting.only_asks_for_review)
