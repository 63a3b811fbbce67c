"""Background work that is started by a change, and then looks at how things stand."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable

from pinard_core.system.service import retry_forever

log = logging.getLogger(__name__)

Work = Callable[[], Awaitable[object]]


class Tasks:
    """Runs work in the background, one run at a time for each key. Requests during a run merge into one."""

    def __init__(self) -> None:
        self._next: dict[Hashable, Work] = {}
        self._running: dict[Hashable, asyncio.Task[None]] = {}
        self._closed = False

    def schedule(self, key: Hashable, work: Work) -> None:
        """Run the work soon. It is repeated while the bus is unavailable, so it must be safe to repeat."""
        if self._closed:
            return
        self._next[key] = work
        if key not in self._running:
            self._running[key] = asyncio.create_task(self._run(key))

    async def _run(self, key: Hashable) -> None:
        try:
            while work := self._next.pop(key, None):
                try:
                    await retry_forever(work)
                except Exception:
                    # One broken session or message must not stop the others.
                    log.exception("%s failed", key)
        finally:
            del self._running[key]

    async def finished(self, key: Hashable) -> None:
        if task := self._running.get(key):
            await asyncio.wait([task])

    async def close(self) -> None:
        self._closed = True
        tasks = list(self._running.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
