"""Discord, as the contract's `Platform`."""

import contextlib
import io
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import discord

from pinard_bot.model.platform import (
    EARLIER_RECEIPTS,
    Command,
    Declined,
    File,
    Gone,
    Limits,
    Listener,
    Message,
    Post,
    Privacy,
    ReceiptStatus,
    Rejected,
)
from pinard_bot.platforms.discord import arrivals, embeds, settings
from pinard_bot.platforms.discord.answers import InteractionAnswer
from pinard_bot.platforms.discord.api import HAS_THREAD, Api, reaching
from pinard_bot.platforms.discord.client import stay_connected
from pinard_bot.platforms.discord.settings import SURFACE
from pinard_core.model.names import digest
from pinard_core.model.sessions import Origin
from pinard_core.model.text import clip

_MESSAGE = "/channels/{channel_id}/messages/{message_id}"
_REACTION = _MESSAGE + "/reactions/{emoji}/@me"
_EMOJI: dict[ReceiptStatus, str] = {"queued": "⏳", "delivered": "👀", "done": "✅", "failed": "❌"}
_THREAD_NAME = 100
_WEEK_MINUTES = 7 * 24 * 60
_FILE_SECONDS = 120


class Discord:
    name = SURFACE
    limits = Limits(card_characters=embeds.CARD_CHARACTERS)

    def __init__(self, token: str, api_url: str) -> None:
        self._token = token
        self._api_url = api_url
        # By key. Discord answers a recent nonce with the earlier message, even in place of a deleted one.
        self._fresh_nonces: dict[str, str] = {}

    async def run(self, listener: Listener) -> None:
        await stay_connected(self._token, self._api_url, listener, lambda api: self.attach(listener, api))

    def attach(self, listener: Listener, api: Api) -> None:
        self._listener, self._api = listener, api

    async def post(self, where: Origin, post: Post) -> str:
        once = {"nonce": self._fresh_nonces.get(post.key, post.key), "enforce_nonce": True}
        message = embeds.message(post.card, key=post.key, mentions=post.mentions)
        return await self._api.post(_channel(where), message | once)

    async def edit(self, message: Origin, post: Post) -> None:
        body = embeds.message(post.card, key=post.key, mentions=post.mentions, notify=False)
        try:
            await self._api.change("edit a message", f"PATCH {_MESSAGE}", body, **_ids(message))
        except Gone:
            self._fresh_nonces[post.key] = digest(message.message, len(post.key))
            raise

    async def find(self, where: Origin, key: str, since: float) -> str | None:
        after = max(discord.utils.time_snowflake(datetime.fromtimestamp(since, UTC)), 0)
        messages = await self._api.messages(_channel(where), after)
        us = self._api.client.user
        return next((str(each.id) for each in messages if each.author == us and _has_key(each, key)), None)

    async def open_thread(self, root: Origin, session: str) -> str:
        what = f"open a thread in channel {root.channel}"
        body = {"name": clip(session, _THREAD_NAME), "auto_archive_duration": _WEEK_MINUTES}
        try:
            thread = await self._api.call(what, f"POST {_MESSAGE}/threads", body, **_ids(root))
        except Declined as error:
            if error.code != HAS_THREAD:
                self._listener.limited("threads", str(error))
                raise
            # A thread has the id of the message that it is under.
            thread = {"id": root.message}
        self._listener.limited("threads", "")
        return str(thread["id"])

    async def privacy(self, place: Origin) -> Privacy:
        try:
            channel = await self._api.channel(int(_channel(place)))
        except Rejected:
            # Discord does not describe a channel that the bot may not view.
            return "private"
        return arrivals.privacy_of(channel)

    async def link(self, thread: Origin) -> str:
        place = await self._api.call(
            "describe a thread", "GET /channels/{channel_id}", channel_id=thread.thread
        )
        return f"https://discord.com/channels/{place.get('guild_id', '@me')}/{thread.thread}"

    async def show_receipt(self, message: Origin, status: ReceiptStatus) -> None:
        await self._react("PUT", message, status)
        for earlier in EARLIER_RECEIPTS[status]:
            # That mark may never have been made.
            with contextlib.suppress(Gone):
                await self._react("DELETE", message, earlier)

    async def _react(self, method: str, message: Origin, status: ReceiptStatus) -> None:
        what = f"show a receipt in channel {message.channel or message.thread}"
        await self._api.change(what, f"{method} {_REACTION}", emoji=_EMOJI[status], **_ids(message))

    async def upload(self, where: Origin, key: str, name: str, content: bytes) -> None:
        channel = self._api.client.get_partial_messageable(int(_channel(where)))
        async with reaching(f"take a file in channel {where.channel}", _FILE_SECONDS):
            await channel.send(file=discord.File(io.BytesIO(content), name), nonce=key)

    async def history(self, thread: Origin, after: str) -> Sequence[Message]:
        messages = await self._api.messages(thread.thread, int(after or 0))
        said = filter(arrivals.is_said, messages)
        direct = not thread.channel and await self.privacy(thread) == "direct"
        return [arrivals.message(self._api, each, thread, direct=direct) for each in said]

    async def download(self, file: File) -> bytes:
        async with reaching(f"hand over {file.name}", _FILE_SECONDS):
            return await self._api.client.http.get_from_cdn(file.url)

    async def open_spawn_form(self, command: Command, vignes: Sequence[str]) -> None:
        assert isinstance(command.answer, InteractionAnswer)
        await command.answer.open_form(embeds.spawn_form(vignes))


def connect(env: Mapping[str, str]) -> Discord:
    return Discord(settings.token(env), settings.api_url(env))


def _channel(place: Origin) -> str:
    """The id to call with: to Discord a thread is a channel."""
    return place.thread or place.channel


def _ids(message: Origin) -> dict[str, str]:
    return {"channel_id": _channel(message), "message_id": message.message}


def _has_key(message: discord.Message, key: str) -> bool:
    saved = any(embed.url == embeds.key_url(key) for embed in message.embeds)
    return saved or any(key in file.filename for file in message.attachments)
