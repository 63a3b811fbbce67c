"""A Discord channel's webhook."""

import json
import re
from typing import ClassVar

from pinard_core.config.section import Section
from pinard_core.model.errors import Refused
from pinard_core.model.notifications import Alert
from pinard_core.model.text import clip
from pinard_core.plugins.protocols.notifier import NotifierContext
from pinard_notifiers.targets.posting import address, body, heading, lines, post

# Escapes can double this, and the link must fit in Discord's 2,000 too.
_CHARACTERS = 800
# Discord reads no markup inside an address, and would take a backslash for part of it.
_MARKUP = re.compile(r"(https?://[^\s<]+)|[\\*_~`|<>#\[\]]|^-", re.MULTILINE)
_SUPPRESS_EMBEDS = 4
_THREAD_NAME = 100
# Discord's code for a forum's webhook, which needs a thread's id or name.
_NEEDS_THREAD = re.compile(r'"code": ?220001\b')
# Cloudflare may block a user agent of any other form.
_HEADERS = {"User-Agent": "DiscordBot (pinard, 1)"}


class DiscordOptions(Section):
    url_env: str = "DISCORD_WEBHOOK_URL"


def message(alert: Alert) -> dict[str, object]:
    text = clip(lines(heading(alert), body(alert)), _CHARACTERS)
    return {
        "content": lines(_MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", text), alert.url),
        "allowed_mentions": {"parse": []},
        "flags": _SUPPRESS_EMBEDS,
    }


class DiscordNotifier:
    options: ClassVar[type[Section]] = DiscordOptions

    def __init__(self, context: NotifierContext[DiscordOptions]) -> None:
        self._url = address(context, context.options.url_env)
        self._is_forum = False

    async def send(self, alert: Alert) -> None:
        try:
            await self._post(alert)
        except Refused as refusal:
            if self._is_forum or not _NEEDS_THREAD.search(str(refusal)):
                raise
            self._is_forum = True
            await self._post(alert)

    async def _post(self, alert: Alert) -> None:
        thread = {"thread_name": clip(heading(alert), _THREAD_NAME)} if self._is_forum else {}
        # Without `wait`, Discord answers before it has saved the message.
        await post(self._url, json.dumps(message(alert) | thread).encode(), _HEADERS, query={"wait": "true"})
