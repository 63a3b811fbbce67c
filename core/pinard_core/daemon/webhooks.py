"""Keeps the webhook receiver as the configuration wants it. A webhook only brings a poll forward."""

import asyncio
import time

from pinard_core.config.webhooks import Webhooks
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.duty import Duty
from pinard_core.model.allowance import Allowance
from pinard_core.model.errors import PinardError
from pinard_core.service import woken

# For each vigne, so that no flood of webhooks spends the forge's own limit.
POLLS = Allowance(burst=10, seconds=5)
# A forge sends several for one deed, and those after the first share a poll.
_GAP_SECONDS = 0.3
_RETRY_SECONDS = 2
_PROBLEM = "webhooks"


class Waker:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._tasks = asyncio.TaskGroup()
        self._reloaded = asyncio.Event()
        self._news: dict[str, asyncio.Event] = {}

    async def serve_forever(self) -> None:
        daemon = self._daemon
        daemon.on_reload.append(self._reloaded.set)
        async with self._tasks:
            while True:
                settings = daemon.config.webhooks
                try:
                    await (self._listen(settings) if settings and settings.enabled else self._hold(settings))
                except PinardError as error:
                    daemon.alerts.note(_PROBLEM, str(error))
                    await woken(self._reloaded, _RETRY_SECONDS)

    async def _listen(self, settings: Webhooks) -> None:
        # aiohttp would cost every daemon a quarter of a second and 12 MB.
        from pinard_core.webhooks import receiver, senders

        def heard(sender: str, project: str) -> list[str]:
            vignes = senders.concerned(self._daemon.config, sender, project)
            for vigne in vignes:
                self._wake(vigne)
            return vignes

        async with receiver.listening(settings, self._daemon.vignoble.env, heard):
            await self._hold(settings)

    async def _hold(self, settings: Webhooks | None) -> None:
        """All is well until the settings change."""
        self._daemon.alerts.clear(_PROBLEM)
        while self._daemon.config.webhooks == settings:
            await woken(self._reloaded, None)

    def _wake(self, vigne: str) -> None:
        if vigne not in self._news:
            self._news[vigne] = asyncio.Event()
            self._tasks.create_task(self._pass_on(vigne, self._news[vigne]))
        self._news[vigne].set()

    async def _pass_on(self, vigne: str, news: asyncio.Event) -> None:
        polls = POLLS
        while True:
            await woken(news, None)
            for listener in self._daemon.on_webhook:
                listener(vigne)
            polls = polls.used(now := time.monotonic())
            await asyncio.sleep(max(_GAP_SECONDS, polls.wait(now)))


DUTY = Duty(lambda daemon: Waker(daemon).serve_forever())
