"""Sending a card, to everyone or to one person."""

from dataclasses import dataclass
from typing import Any

from pinard_bot.platforms.slack import blocks
from pinard_bot.platforms.slack.api import Api, Json
from pinard_bot.platforms.slack.errors import Declined
from pinard_core.model.cards import Card
from pinard_core.model.errors import PinardError
from pinard_core.model.sessions import Origin


async def send(
    api: Api, method: str, card: Card, mentions: tuple[str, ...] = (), /, **arguments: Any
) -> Json:
    # Unless told not to, an edit turns "@channel" into a mention.
    arguments["parse"] = "none"
    try:
        return await api.call(method, **blocks.message(card, mentions), **arguments)
    except Declined as error:
        # Slack expands Markdown into blocks, and refuses the message if they break its own limits.
        if not (error.about_blocks and any(part.style == "markdown" for part in card.parts)):
            raise
        return await api.call(method, **blocks.message(card, mentions, markdown=False), **arguments)


@dataclass(frozen=True)
class PrivateAnswer:
    api: Api
    user: str
    origin: Origin
    # Commands and clicks have one. It works five times, and also where the bot was never invited.
    response_url: str = ""

    async def __call__(self, card: Card) -> None:
        where = {"channel": self.origin.channel, "thread_ts": self.origin.thread}
        try:
            await send(self.api, "chat.postEphemeral", card, user=self.user, **where)
        except PinardError:
            if not self.response_url:
                raise
            # By default, the answer to a click replaces the card for everyone.
            privately = {"response_type": "ephemeral", "replace_original": False}
            await self.api.respond(self.response_url, blocks.message(card) | privately)
