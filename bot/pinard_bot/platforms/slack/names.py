"""The names of people, bots and channels, which Slack gives only by id."""

import asyncio
import time
from xml.sax.saxutils import escape, unescape

from pinard_bot.model.platform import Rejected
from pinard_bot.platforms.slack.api import Api, Json
from pinard_bot.platforms.slack.markup import as_typed, unnamed
from pinard_core.model.errors import Unavailable

# Everything that arrived later waits meanwhile, and a form must open within three seconds.
_LOOKUP_SECONDS = 1
_REST_SECONDS = 60
_MOST_LOOKUPS = 30


def name_in(profile: Json) -> str:
    return str(profile.get("display_name") or profile.get("real_name") or profile.get("name") or "")


class Names:
    """Looks up names, and remembers them. A name that cannot be had stays an id."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[str, str] = {}
        # Or a long thread would repeat a failing call for each reply.
        self._refused: set[str] = set()
        self._refused_until = self._resting_until = 0.0

    async def as_typed(self, text: str) -> str:
        await self.learn(unnamed(text))
        return as_typed(text, self._known)

    async def of(self, user: str) -> str:
        await self.learn({f"@{user}"})
        return unescape(self._known.get(f"@{user}", user))

    async def learn(self, targets: set[str]) -> None:
        now = time.monotonic()
        if now >= self._refused_until:
            self._refused, self._refused_until = set(), now + _REST_SECONDS
        wanted = sorted(t for t in targets if t not in self._known and t not in self._refused)
        if wanted and now >= self._resting_until:
            try:
                async with asyncio.timeout(_LOOKUP_SECONDS):
                    await asyncio.gather(*map(self._look_up, wanted[:_MOST_LOOKUPS]))
            except (TimeoutError, Unavailable):
                self._resting_until = time.monotonic() + _REST_SECONDS

    async def _look_up(self, target: str) -> None:
        id = target[1:]
        method, kind = (
            ("conversations.info", "channel")
            if target[0] == "#"
            else ("bots.info", "bot")
            if id.startswith("B")
            else ("users.info", "user")
        )
        try:
            found = (await self._api.call(method, **{kind: id})).get(kind, {})
        except Rejected:
            self._refused.add(target)
        else:
            self._known[target] = escape(name_in(found.get("profile", {})) or name_in(found) or id)
