"""What is wrong with a platform now, as `status` shows it."""

import logging

from pinard_bot.chores import Chores
from pinard_core.bus.client import Bus
from pinard_core.model.health import Health

log = logging.getLogger(__name__)


class Problems:
    """With no bus they are only logged."""

    def __init__(self, bus: Bus | None, chores: Chores, platform: str) -> None:
        self._bus = bus
        self._chores = chores
        self._platform = platform
        self._texts: dict[str, str] = {}

    def note(self, key: str, text: str) -> None:
        if self._texts.get(key) != text:
            log.warning("%s", text)
            self._texts[key] = text
            self._chores.kick("health", self.report)

    def clear(self, key: str) -> None:
        if self._texts.pop(key, None):
            self._chores.kick("health", self.report)

    async def report(self) -> None:
        # Twenty posts that wait for one channel are one problem.
        keys = {text: key for key, text in self._texts.items()}
        if self._bus:
            problems = {key: text for text, key in keys.items()}
            await self._bus.report(Health(component=self._platform, problems=problems))
