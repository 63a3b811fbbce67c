"""The names of people and channels, for text in which Slack gives only their ids."""

import asyncio
import contextlib
import time
from xml.sax.saxutils import escape

from pinard_bot.platforms.slack.api import Api
from pinard_bot.platforms.slack.markup import as_typed, unnamed
from pinard_core.model.errors import PinardError

# Everything that arrived later waits meanwhile, and a form must open within three seconds.
_LOOKUP_SECONDS = 1
_REST_SECONDS = 60
_MOST_LOOKUPS = 10


class Names:
    """A name that cannot be had stays an id."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[str, str] = {}
        self._resting_until = 0.0

    async def as_typed(self, text: str) -> str:
        wanted = sorted(unnamed(text) - self._known.keys())[:_MOST_LOOKUPS]
        if wanted and time.monotonic() >= self._resting_until:
            try:
                async with asyncio.timeout(_LOOKUP_SECONDS):
                    await asyncio.gather(*map(self._look_up, wanted))
            except TimeoutError:
                self._resting_until = time.monotonic() + _REST_SECONDS
        return as_typed(text, self._known)

    async def _look_up(self, target: str) -> None:
        with contextlib.suppress(PinardError):
            if target.startswith("@"):
                found = (await self._api.call("users.info", user=target[1:])).get("user", {})
            else:
                found = (await self._api.call("conversations.info", channel=target[1:])).get("channel", {})
            name = found.get("profile", {}).get("display_name") or found.get("real_name") or found.get("name")
            self._known[target] = escape(name or target[1:])
