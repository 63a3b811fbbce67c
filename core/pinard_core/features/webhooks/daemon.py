"""Keeps the webhook receiver as the configuration wants it. A webhook only brings a poll forward."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager

from pinard_core.config.schema import Config
from pinard_core.config.servers import Webhooks
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import keep_listening
from pinard_core.model.limits import Allowance
from pinard_core.system.service import woken

# For each vigne, so that no flood of webhooks spends the forge's own limit.
POLLS = Allowance(burst=10, seconds=5)
# A forge sends several for one action, and those after the first share a poll.
_GAP_SECONDS = 0.3


def _wanted(config: Config) -> Webhooks | None:
    return config.webhooks if config.webhooks and config.webhooks.enabled else None


class Waker:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._tasks = asyncio.TaskGroup()
        self._news: dict[str, asyncio.Event] = {}

    async def serve_forever(self) -> None:
        async with self._tasks:
            await keep_listening(self._daemon, "webhooks", _wanted, self._listening)

    def _listening(self, settings: Webhooks) -> AbstractAsyncContextManager[None]:
        # aiohttp would cost every daemon a quarter of a second and 12 MB.
        from pinard_core.features.webhooks import receiver, senders

        def heard(sender: str, project: str) -> list[str]:
            vignes = senders.concerned(self._daemon.config, sender, project)
            for vigne in vignes:
                self._wake(vigne)
            return vignes

        return receiver.listening(settings, self._daemon.vignoble.env, heard)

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
