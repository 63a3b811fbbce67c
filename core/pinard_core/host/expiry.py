"""A host's own daily gc. Only the server knows which sessions are gone for good, so it removes only logs."""

import asyncio
import logging
import time

from pinard_core.config.fleet import kept_for
from pinard_core.config.vignoble import Vignoble
from pinard_core.host.gc import Cleanup
from pinard_core.host.hosted_sessions import hosted_ids
from pinard_core.model.record import utc_now
from pinard_core.model.text import plural

log = logging.getLogger(__name__)

_FIRST_SECONDS = 10
_EVERY_SECONDS = 24 * 3600


class Expiry:
    def __init__(self, home: Vignoble) -> None:
        self._home = home
        self._due = time.time() + _FIRST_SECONDS
        self.running: tuple[asyncio.Task[None], ...] = ()

    def start_if_due(self, keep_logs: str) -> None:
        if time.time() >= self._due:
            self._due = time.time() + _EVERY_SECONDS
            self.running = (asyncio.create_task(asyncio.to_thread(remove_old_logs, self._home, keep_logs)),)


def remove_old_logs(home: Vignoble, age: str) -> None:
    """Remove the logs of that age whose sessions have ended or moved away."""
    try:
        gone = {folder.name for folder in (home.state / "workers").glob("*")} - hosted_ids(home)
        if removed := Cleanup(home, {}, dry_run=False).logs(gone, utc_now() - kept_for(age)):
            log.info("gc: Removed %s.", plural(len(removed), "log"))
    except OSError as error:
        log.warning("gc failed: %s", error)
