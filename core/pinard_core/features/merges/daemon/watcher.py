"""The merge-request watcher: one poll for each vigne, and a look at only what has changed."""

import asyncio
import logging

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session
from pinard_core.features.merges.daemon.watch import Watch
from pinard_core.features.merges.model.merge_state import is_watched
from pinard_core.model.errors import PinardError
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session
from pinard_core.system.service import woken

log = logging.getLogger(__name__)


class MergeRequests:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._watches: dict[str, Watch] = {}
        # A task for each vigne, so that a forge that is stuck holds up no other.
        self._tasks = asyncio.TaskGroup()
        self._pollers: dict[str, asyncio.Event] = {}

    async def watch_forever(self) -> None:
        self._daemon.store.listeners.append(self._record_changed)
        self._daemon.forges.listeners.append(self._forge_changed)
        self._daemon.on_reload.append(self._reloaded)
        self._daemon.on_webhook.append(self._hurry)
        async with self._tasks:
            # Even with nothing to watch, so that a problem from before a restart is cleared.
            for vigne in self._daemon.config.vignes:
                self._ensure_poller(vigne)
            await per_session(self._daemon.store, lambda session: is_watched(session) or None, self._watch)

    async def _watch(self, session: Session) -> None:
        watch = self._watches[session.id] = Watch(self._daemon, session)
        self._ensure_poller(session.vigne)
        try:
            await watch.run()
        finally:
            del self._watches[session.id]

    def _ensure_poller(self, vigne: str) -> None:
        if vigne not in self._pollers:
            self._pollers[vigne] = asyncio.Event()
            self._tasks.create_task(self._poll_forever(vigne))

    async def _poll_forever(self, vigne: str) -> None:
        while True:
            await woken(self._pollers[vigne], self._daemon.config.poll_seconds)
            try:
                await self._poll(vigne)
            except Exception:
                log.exception("Trouble polling %s.", vigne)

    async def _poll(self, vigne: str) -> None:
        daemon, problem = self._daemon, f"poll:{vigne}"
        # A look that is under way counts as a change, so on a slow forge each would cause the next.
        resting = [watch for watch in self._of(vigne) if not watch.looking]
        if self._of(vigne) and not resting:
            return
        watched = {seen.number: seen for watch in resting if (seen := watch.seen)}
        for watch in resting:
            if not watch.seen:
                watch.due.set()
        try:
            changed = await daemon.forges.scm(vigne).poll(watched) if watched else set()
        except PinardError as error:
            daemon.alerts.note(problem, str(error))
            for watch in self._of(vigne):
                watch.mark(stale=True)
        else:
            daemon.alerts.clear(problem)
            for watch in self._of(vigne):
                if not (seen := watch.seen) or seen.number not in watched:
                    continue
                if seen.number in changed or watch.unsettled:
                    watch.due.set()
                else:
                    # Reading them all again would be the surest way back into a rate limit.
                    watch.mark(stale=False)

    def _of(self, vigne: str) -> list[Watch]:
        return [watch for watch in self._watches.values() if watch.vigne == vigne]

    def _record_changed(self, record: Stored) -> None:
        if isinstance(record, Session) and (watch := self._watches.get(record.id)):
            watch.notice()

    def _forge_changed(self, vigne: str, number: int) -> None:
        for watch in self._of(vigne):
            # One that is only now being opened has no number yet.
            if not (seen := watch.seen) or seen.number == number:
                watch.due.set()

    def _hurry(self, vigne: str) -> None:
        for watch in self._of(vigne):
            # The poll leaves it out, and its look may have begun before the news.
            if watch.looking:
                watch.due.set()
        if vigne in self._pollers:
            self._pollers[vigne].set()

    def _reloaded(self) -> None:
        for watch in self._watches.values():
            watch.notice()
        for due in self._pollers.values():
            due.set()


DUTY = Duty(lambda daemon: MergeRequests(daemon).watch_forever())
