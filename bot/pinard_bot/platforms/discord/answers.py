"""Answering one person alone, which Discord allows only through an interaction or by direct message.

A typed message has no interaction, so it gets a reply with a button, and pressing that shows the answer.
"""

import asyncio
import contextlib
from dataclasses import dataclass

import discord

from pinard_bot.model.cards import said
from pinard_bot.model.platform import Declined, Rejected
from pinard_bot.platforms.discord import embeds
from pinard_bot.platforms.discord.api import ACKNOWLEDGED, Api, Json
from pinard_core.model.cards import Card
from pinard_core.model.errors import Unavailable

_MESSAGE, _THINKING, _SILENT, _CHOICES, _MODAL = 4, 5, 6, 8, 9
_EPHEMERAL = {"flags": 64}
_MOST_CARDS, _MOST_WAITING = 10, 500
_NOT_YOURS = said("That answer is for someone else.")
_FORGOTTEN = said("Pinard no longer has that answer. Say it again.")


@dataclass
class _Waiting:
    # The message that was answered last, and our reply to it, which has the button.
    message: str
    reply: str
    cards: list[Card]


class Answers:
    """Answers that wait, in memory, for their person to press Show. Each has one button in a channel."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self._waiting: dict[tuple[str, str], _Waiting] = {}

    async def offer(self, user: str, channel: str, message: str, card: Card) -> None:
        waiting = self._waiting.get((user, channel))
        if waiting and waiting.message == message:
            waiting.cards = [*waiting.cards, card][-_MOST_CARDS:]
            return
        try:
            reply = await self.api.post(channel, embeds.show_button(user, message))
        except Rejected:
            await self.api.post(await self.api.direct_channel(user), embeds.message(card))
            return
        earlier = self._waiting.pop((user, channel), None)
        cards = [*(earlier.cards if earlier else ()), card][-_MOST_CARDS:]
        self._waiting[user, channel] = _Waiting(message, reply, cards)
        if len(self._waiting) > _MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]
        if earlier and earlier.reply != reply:
            await self._remove(channel, earlier.reply)

    async def show(self, user: str, click: discord.Interaction) -> None:
        """Answer a press of that user's Show button."""
        answer, channel = InteractionAnswer(self, click), str(click.channel_id)
        if str(click.user.id) != user or not click.message:
            await answer(_NOT_YOURS)
            return
        waiting = self._waiting.pop((user, channel), None)
        cards = waiting.cards if waiting else [_FORGOTTEN]
        try:
            while cards:
                await answer(cards[0])
                del cards[0]
        finally:
            if waiting and cards:
                self._waiting.setdefault((user, channel), waiting)
        for reply in {str(click.message.id), *([waiting.reply] if waiting else ())}:
            await self._remove(channel, reply)

    async def _remove(self, channel: str, reply: str) -> None:
        # A button that is left behind does no harm, and its answer must not be given twice.
        with contextlib.suppress(Rejected, Unavailable):
            request = "DELETE /channels/{channel_id}/messages/{message_id}"
            await self.api.call("delete a message", request, channel_id=channel, message_id=reply)


@dataclass(frozen=True)
class MessageAnswer:
    answers: Answers
    user: str
    channel: str
    # The id of what is answered: a message, or an interaction whose token has expired.
    asked: str
    direct: bool = False

    async def __call__(self, card: Card) -> None:
        if self.direct:
            await self.answers.api.post(self.channel, embeds.message(card))
        else:
            await self.answers.offer(self.user, self.channel, self.asked, card)


class InteractionAnswer:
    def __init__(self, answers: Answers, interaction: discord.Interaction) -> None:
        self._api = answers.api
        self._interaction = interaction
        user, channel, id = map(str, (interaction.user.id, interaction.channel_id, interaction.id))
        self._late = MessageAnswer(answers, user, channel, id, direct=interaction.guild_id is None)
        self._responded = False
        # Discord shows "thinking" until the first answer takes its place, which `dismiss` must not delete.
        self._thinking = False
        self._turn = asyncio.Lock()

    async def __call__(self, card: Card) -> None:
        message = embeds.message(card) | _EPHEMERAL
        # Discord says when the token has expired, so no clock of ours has to agree with its own.
        with contextlib.suppress(Rejected):
            if self._responded:
                request = "POST /webhooks/{webhook_id}/{webhook_token}"
                async with self._turn:
                    self._thinking = False
                    await self._call(request, self._interaction.application_id, message)
            else:
                await self._respond(_MESSAGE, message)
            return
        await self._late(card)

    async def acknowledge(self) -> None:
        if self._interaction.type is discord.InteractionType.component:
            await self._respond(_SILENT)
        else:
            self._thinking = True
            await self._respond(_THINKING, _EPHEMERAL)

    async def dismiss(self) -> None:
        """Take away "thinking", if it still shows."""
        async with self._turn:
            if self._thinking:
                request = "DELETE /webhooks/{webhook_id}/{webhook_token}/messages/@original"
                with contextlib.suppress(Rejected):
                    await self._call(request, self._interaction.application_id)
                self._thinking = False

    async def open_form(self, form: Json) -> None:
        await self._respond(_MODAL, form)

    async def suggest(self, choices: list[Json]) -> None:
        await self._respond(_CHOICES, {"choices": choices})

    async def _respond(self, kind: int, data: Json | None = None) -> None:
        self._responded = True
        request = "POST /interactions/{webhook_id}/{webhook_token}/callback"
        try:
            await self._call(request, self._interaction.id, {"type": kind} | ({"data": data} if data else {}))
        except Declined as error:
            # The library repeats a request after a server's fault, which may have come after the effect.
            if error.code != ACKNOWLEDGED:
                raise

    async def _call(self, request: str, id: int, body: Json | None = None) -> None:
        token = self._interaction.token
        await self._api.call("take an answer", request, body, webhook_id=id, webhook_token=token)
