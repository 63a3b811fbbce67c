"""What is wrong with a component now, as `status` shows it."""

import asyncio
import logging

from pinard_core.bus.client import Bus
from pinard_core.model.health import Health
from pinard_core.system.service import retry_forever, woken

log = logging.getLogger(__name__)


class Problems:
    def __init__(self, bus: Bus, component: str) -> None:
        self._bus = bus
        self._component = component
        self._texts: dict[str, str] = {}
        self._changed = asyncio.Event()

    def note(self, key: str, text: str) -> None:
        if self._texts.get(key) != text:
            log.warning("%s", text)
            self._texts[key] = text
            self._changed.set()

    def clear(self, key: str) -> None:
        if self._texts.pop(key, None):
            self._changed.set()

    async def report(self) -> None:
        # Twenty posts that wait for one channel are one problem.
        keys = {text: key for key, text in self._texts.items()}
        problems = {key: text for text, key in keys.items()}
        await self._bus.report(Health(component=self._component, problems=problems))

    async def report_forever(self) -> None:
        while True:
            await retry_forever(self.report)
            await woken(self._changed, None)
