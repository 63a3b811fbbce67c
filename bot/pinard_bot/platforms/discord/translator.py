"""Discord, as the contract's `Platform` and `HasConversations`."""

import contextlib
import io
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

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
    ReadyImage,
    ReceiptStatus,
    Rejected,
)
from pinard_bot.model.rate_limits import Budget, RateLimits
from pinard_bot.platforms.discord import arrivals, embeds, places, settings
from pinard_bot.platforms.discord.answers import Answers, InteractionAnswer
from pinard_bot.platforms.discord.api import HAS_THREAD, NO_PERMISSION, Json, reaching
from pinard_bot.platforms.discord.client import logged_in, stay_connected
from pinard_bot.platforms.discord.images import WithImages
from pinard_bot.platforms.discord.settings import SURFACE
from pinard_core.model.names import digest
from pinard_core.model.sessions import Origin
from pinard_core.model.text import clip

_CHANNEL = "/channels/{channel_id}"
_MESSAGE = _CHANNEL + "/messages/{message_id}"
_REACTION = _MESSAGE + "/reactions/{emoji}/@me"
_EMOJI: dict[ReceiptStatus, str] = {"queued": "⏳", "delivered": "👀", "done": "✅", "failed": "❌"}
_THREAD_NAME = 100
_WEEK_MINUTES = 7 * 24 * 60
_FILE_SECONDS = 120
_NO_PUSH = 1 << 12
# Discord allows the whole bot 50 requests a second, and a read can take two.
_RATES = RateLimits(by_thread=True, shared=("read",), budgets={"read": Budget(calls=15, seconds=1, gap=1)})


class Discord:
    name = SURFACE
    limits = Limits(card_characters=embeds.CARD_CHARACTERS, rates=_RATES)

    def __init__(self, token: str, api_url: str) -> None:
        self._token = token
        self._api_url = api_url
        # By key. Discord answers a recent nonce with the earlier message, even in place of a deleted one.
        self._fresh_nonces: dict[str, str] = {}
        # By key: the images on each open card. An edit that leaves them out keeps them.
        self._attached: dict[str, list[str]] = {}

    async def run(self, listener: Listener) -> None:
        await stay_connected(self._token, self._api_url, listener, partial(self.attach, listener))

    @contextlib.asynccontextmanager
    async def without_events(self, listener: Listener) -> AsyncIterator[None]:
        """Make calls beside a running bot, which goes on getting every event."""
        async with logged_in(self._token, self._api_url) as api:
            self.attach(listener, Answers(api))
            yield

    def attach(self, listener: Listener, answers: Answers) -> None:
        self._listener, self._answers, self._api = listener, answers, answers.api

    async def post(self, where: Origin, post: Post) -> str:
        message = embeds.message(post.card, key=post.key, mentions=post.mentions)
        if post.kind == "progress":
            message["flags"] = _NO_PUSH
        if not where.thread and await self._api.forum(where.channel):
            body = _thread_named(post.card.title) | {"message": message}
            what, request = f"post in forum {where.channel}", "POST /channels/{channel_id}/threads"
            return str((await self._api.call(what, request, body, channel_id=where.channel))["id"])
        once = {"nonce": self._fresh_nonces.get(post.key, post.key), "enforce_nonce": True}
        message |= once
        id = await self._api.post(
            _channel(where), WithImages(message, post.images) if post.images else message
        )
        self._note_images(post)
        return id

    async def prepare_image(self, image: ReadyImage) -> ReadyImage:
        return image

    def _note_images(self, post: Post) -> None:
        self._attached.pop(post.key, None)
        if post.images and post.card.buttons:
            self._attached[post.key] = [image.id for image in post.images]

    async def edit(self, message: Origin, post: Post) -> None:
        drawn = embeds.message(post.card, key=post.key, mentions=post.mentions, notify=False)
        changed = post.images and self._attached.get(post.key) != [image.id for image in post.images]
        body = WithImages(drawn, post.images) if changed else drawn
        try:
            await self._api.change("edit a message", f"PATCH {_MESSAGE}", body, **await self._ids(message))
        except Gone:
            self._fresh_nonces[post.key] = digest(message.message, len(post.key))
            raise
        self._note_images(post)

    async def delete(self, message: Origin) -> None:
        with contextlib.suppress(Gone):
            if message.message:
                await self._api.change("delete a message", f"DELETE {_MESSAGE}", **await self._ids(message))
            else:
                await self._delete_thread(message.thread)

    async def _delete_thread(self, id: str) -> None:
        try:
            await self._api.call("delete a thread", f"DELETE {_CHANNEL}", channel_id=id)
        except Declined as error:
            if error.code != NO_PERMISSION:
                raise
            await self._api.call("archive a thread", f"PATCH {_CHANNEL}", {"archived": True}, channel_id=id)
            raise Rejected(
                "Discord lets only a role with Manage Threads delete a thread, so it was archived. "
                "Delete it by hand."
            ) from None

    async def find(self, where: Origin, key: str, since: float) -> str | None:
        after = max(discord.utils.time_snowflake(datetime.fromtimestamp(since, UTC)), 0)
        if not where.thread and (forum := await self._api.forum(where.channel)):
            messages = await self._forum_posts(forum, after)
        else:
            messages = await self._api.messages(_channel(where), after)
        us = self._api.client.user
        return next((str(each.id) for each in messages if each.author == us and _has_key(each, key)), None)

    async def _forum_posts(self, forum: discord.ForumChannel, after: int) -> list[discord.Message]:
        """The first message of each post that we made in a forum after that id."""
        async with reaching(f"list the posts of forum {forum.id}"):
            threads = await forum.guild.active_threads()
        found, ours = [], (forum.id, getattr(self._api.client.user, "id", None))
        for thread in threads:
            if (thread.parent_id, thread.owner_id) == ours and thread.id > after:
                with contextlib.suppress(Gone):
                    found.append(await self._api.message(str(thread.id), str(thread.id)))
        return found

    async def open_thread(self, root: Origin, session: str) -> str:
        if root.thread or await self._api.forum(root.channel):
            return root.thread or root.message
        what, request = f"open a thread in channel {root.channel}", f"POST {_MESSAGE}/threads"
        try:
            await self._api.call(what, request, _thread_named(session), **await self._ids(root))
        except Declined as error:
            if error.code != HAS_THREAD:
                self._listener.limited("threads", str(error))
                raise
        self._listener.limited("threads", "")
        # A thread has the id of the message that it is under.
        return root.message

    async def privacy(self, place: Origin) -> Privacy:
        try:
            channel = await self._api.channel(int(_channel(place)))
        except Rejected:
            # Discord does not describe a channel that the bot may not view.
            return "private"
        return places.privacy_of(channel)

    async def can_read(self, user: str, place: Origin) -> bool:
        try:
            return user.isdecimal() and await places.can_read(self._api, int(user), int(_channel(place)))
        except Rejected:
            return False

    def place_at(self, url: str) -> Origin | None:
        return places.place_at(self._api.client, url)

    async def name_of(self, user: str) -> str:
        with contextlib.suppress(Rejected):
            if user.isdecimal():
                async with reaching(f"name user {user}"):
                    return (await self._api.client.fetch_user(int(user))).display_name
        return user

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
        await self._api.change(
            what, f"{method} {_REACTION}", emoji=_EMOJI[status], **await self._ids(message)
        )

    async def upload(self, where: Origin, key: str, name: str, content: bytes) -> None:
        file = discord.File(io.BytesIO(content), name)
        async with reaching(f"take a file in channel {where.channel or where.thread}", _FILE_SECONDS):
            if not where.thread and (forum := await self._api.forum(where.channel)):
                await forum.create_thread(name=clip(name, _THREAD_NAME), file=file)
            else:
                channel = self._api.client.get_partial_messageable(int(_channel(where)))
                await channel.send(file=file, nonce=key, silent=True)

    async def message(self, place: Origin) -> Message:
        channel = await self._api.channel(int(_channel(place)))
        place = places.place_of(channel, channel.id).but(message=place.message or place.thread)
        ids = await self._ids(place)
        try:
            said = await self._api.message(ids["channel_id"], ids["message_id"])
            if not arrivals.is_said(said):
                raise Gone("That is a notice of Discord's, not a message.")
        except Gone:
            if isinstance(channel, discord.Thread) and place.message == place.thread:
                return arrivals.title(self._answers, channel)
            raise
        return arrivals.message(self._answers, said, channel)

    async def history(self, thread: Origin, after: str) -> Sequence[Message]:
        channel = await self._api.channel(int(_channel(thread)))
        # A forum's thread holds the message that began it, which has the thread's id.
        messages = await self._api.messages(str(channel.id), max(int(after or 0), channel.id))
        return [arrivals.message(self._answers, each, channel) for each in messages if arrivals.is_said(each)]

    async def download(self, file: File) -> bytes:
        async with reaching(f"hand over {file.name}", _FILE_SECONDS):
            return await self._api.client.http.get_from_cdn(file.url)

    async def open_spawn_form(self, command: Command, vignes: Sequence[str]) -> None:
        assert isinstance(command.answer, InteractionAnswer)
        await command.answer.open_form(embeds.spawn_form(vignes))

    async def _ids(self, message: Origin) -> dict[str, str]:
        """Where Discord keeps a message. One that begins a thread is outside it, except in a forum."""
        channel = message.thread
        if message.channel and message.thread in ("", message.message):
            channel = message.message if await self._api.forum(message.channel) else message.channel
        return {"channel_id": channel, "message_id": message.message}


def connect(env: Mapping[str, str]) -> Discord:
    return Discord(settings.token(env), settings.api_url(env))


def _channel(place: Origin) -> str:
    """The id to call with: to Discord a thread is a channel."""
    return place.thread or place.channel


def _thread_named(name: str) -> Json:
    return {"name": clip(name.strip() or "Pinard", _THREAD_NAME), "auto_archive_duration": _WEEK_MINUTES}


def _has_key(message: discord.Message, key: str) -> bool:
    saved = any(embed.url == embeds.key_url(key) for embed in message.embeds)
    return saved or any(key in file.filename for file in message.attachments)
