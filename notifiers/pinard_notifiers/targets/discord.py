"""A Discord channel's webhook."""

import json
import re
from typing import ClassVar

from pinard_core.config.section import Section
from pinard_core.model.notifications import Alert
from pinard_core.model.text import clip
from pinard_core.plugins.protocols.notifier import NotifierContext
from pinard_notifiers.targets.posting import address, body, heading, lines, post

# Escapes can double this, and the link must fit in Discord's 2,000 too.
_CHARACTERS = 800
_MARKUP = re.compile(r"[\\*_~`|<>#\[\]]|^-", re.MULTILINE)
_SUPPRESS_EMBEDS = 4


class DiscordOptions(Section):
    url_env: str = "DISCORD_WEBHOOK_URL"


class DiscordNotifier:
    options: ClassVar[type[Section]] = DiscordOptions

    def __init__(self, context: NotifierContext[DiscordOptions]) -> None:
        self._url = address(context, context.options.url_env)

    async def send(self, alert: Alert) -> None:
        text = _MARKUP.sub(r"\\\g<0>", clip(lines(heading(alert), body(alert)), _CHARACTERS))
        message = {
            "content": lines(text, alert.url),
            "allowed_mentions": {"parse": []},
            "flags": _SUPPRESS_EMBEDS,
        }
        # Without `wait`, Discord answers before it has saved the message.
        await post(self._url, json.dumps(message).encode(), query={"wait": "true"})
