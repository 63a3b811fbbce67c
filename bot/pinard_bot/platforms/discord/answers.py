"""Answering one person: through their interaction while its token lasts, else by direct message."""

import asyncio
import contextlib
from dataclasses import dataclass

import discord

from pinard_bot.model.cards import said
from pinard_bot.model.platform import Declined, Rejected
from pinard_bot.platforms.discord import embeds
from pinard_bot.platforms.discord.api import ACKNOWLEDGED, Api, Json
from pinard_core.model.cards import Card

_MESSAGE, _THINKING, _SILENT, _CHOICES, _MODAL = 4, 5, 6, 8, 9
_EPHEMERAL = {"flags": 64}
_UNREACHABLE = said(
    "Pinard has an answer for you alone, and cannot message you. "
    "Allow direct messages from this server, or use /pinard."
)


@dataclass(frozen=True)
class DirectAnswer:
    api: Api
    user: str
    # Where they spoke.
    channel: str

    async def __call__(self, card: Card) -> None:
        try:
            opened = await self.api.call(
                "open a direct message", "POST /users/@me/channels", {"recipient_id": self.user}
            )
            await self.api.post(opened["id"], embeds.message(card))
        except Declined:
            # The card itself may hold what others in the channel have no role to see.
            await self.api.post(self.channel, embeds.message(_UNREACHABLE, mentions=[self.user]))


class InteractionAnswer:
    def __init__(self, api: Api, interaction: discord.Interaction) -> None:
        self._api = api
        self._interaction = interaction
        self._direct = DirectAnswer(api, str(interaction.user.id), str(interaction.channel_id))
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
        await self._direct(card)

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
