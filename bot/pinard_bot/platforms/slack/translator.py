"""Slack, as the contract's `Platform`."""

import asyncio
import contextlib
import logging
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

import aiohttp

from pinard_bot.model.platform import (
    Command,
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
    ThreadStatus,
)
from pinard_bot.model.rate_limits import Budget, RateLimits
from pinard_bot.platforms.slack import DESCRIPTOR
from pinard_bot.platforms.slack.api import CALL_TIMEOUT, Api, Json
from pinard_bot.platforms.slack.arrivals import SURFACE, Arrivals, is_new_message
from pinard_bot.platforms.slack.blocks import CARD_CHARACTERS, Opener, home, spawn_form
from pinard_bot.platforms.slack.connection import stay_connected, until_reached
from pinard_bot.platforms.slack.markup import unnamed
from pinard_bot.platforms.slack.places import place_in, privacy_of
from pinard_bot.platforms.slack.routes import Routes
from pinard_bot.platforms.slack.sending import PrivateAnswer, Receipts, Statuses, send
from pinard_bot.platforms.slack.settings import read_settings
from pinard_core.model.cards import Card
from pinard_core.model.sessions import Origin
from pinard_core.system.service import pauses

log = logging.getLogger(__name__)

_NO_FILE = ("file_not_found", "file_deleted")
RATES = RateLimits(
    shared=("edit", "delete", "upload", "read", "react"),
    budgets={
        # Slack allows a channel one post a second, with short bursts. Progress waits for a lull.
        "post": Budget(calls=3, seconds=6, gap=3),
        # Slack allows 50 of each a minute. These come to 45 at most.
        "edit": Budget(calls=35, seconds=60, gap=6),
        "read": Budget(calls=30, seconds=60, gap=4),
    },
)


class Slack:
    name = SURFACE
    limits = Limits(card_characters=CARD_CHARACTERS, rates=RATES)

    def __init__(self, env: Mapping[str, str]) -> None:
        self._settings = read_settings(env)

    @contextlib.asynccontextmanager
    async def without_events(self, listener: Listener) -> AsyncIterator[None]:
        """Make every call work, but open no socket, which would take events from a running bot."""
        async with aiohttp.ClientSession(timeout=CALL_TIMEOUT) as session:
            self._api = api = Api(self._settings, session)
            identity = await until_reached(lambda: api.call("auth.test"), listener)
            self._arrivals = Arrivals(api, identity, listener)
            self._places = self._arrivals.places
            self._receipts, self._statuses = Receipts(api), Statuses(api)
            yield

    async def run(self, listener: Listener) -> None:
        async with self.without_events(listener):
            try:
                async with asyncio.TaskGroup() as tasks:
                    routes = Routes(self._api, self._arrivals, listener, tasks)
                    tasks.create_task(routes.serve())
                    await stay_connected(self._api, listener, routes.payloads.put)
            except* Rejected as group:
                raise group.exceptions[0] from None

    async def post(self, where: Origin, post: Post) -> str:
        answer = await send(
            self._api,
            "chat.postMessage",
            post.card,
            post.mentions,
            post.images,
            channel=where.channel,
            thread_ts=where.thread,
            metadata=_metadata(post.key),
            # A preview makes Slack fetch an address that the agent chose.
            unfurl_links=False,
            unfurl_media=False,
        )
        return str(answer["ts"])

    async def edit(self, message: Origin, post: Post) -> None:
        where = {"channel": message.channel, "ts": message.message}
        await send(
            self._api, "chat.update", post.card, (), post.images, metadata=_metadata(post.key), **where
        )

    async def find(self, where: Origin, key: str, since: float) -> str | None:
        messages = await self._api.listing(
            "conversations.replies" if where.thread else "conversations.history",
            channel=where.channel,
            ts=where.thread,
            oldest=f"{max(since, 0):.6f}",
            include_all_metadata=True,
        )
        ours = filter(self._arrivals.is_own, messages)
        return next((each["ts"] for each in ours if _has_key(each, key)), None)

    async def delete(self, message: Origin) -> None:
        if not message.message:
            # A thread is only its messages.
            return
        try:
            # A file outlives the message that shared it, which is all that says which file it is.
            for file in (await self._places.message(message)).get("files", ()):
                await self._api.call_unless_done("files.delete", _NO_FILE, file=file["id"])
        except Rejected as error:
            log.info("Deleting a message, and none of its files: %s", error)
        with contextlib.suppress(Gone):
            await self._api.call("chat.delete", channel=message.channel, ts=message.message)

    async def open_thread(self, root: Origin, session: str) -> str:
        return root.message

    async def privacy(self, place: Origin) -> Privacy:
        if DESCRIPTOR.is_direct(place):
            return "direct"
        return privacy_of(await self._places.described(place.channel))

    async def can_read(self, user: str, place: Origin) -> bool:
        return await self._places.can_read(user, place.channel)

    async def name_of(self, user: str) -> str:
        return await self._arrivals.names.of(user)

    def place_at(self, url: str) -> Origin | None:
        try:
            return place_in(url) if self._settings.is_slack(url) else None
        except ValueError:
            # People type things like "https://[host]".
            return None

    async def message(self, place: Origin) -> Message:
        return await self._arrivals.message(place.channel, await self._places.message(place))

    async def link(self, thread: Origin) -> str:
        found = await self._api.call("chat.getPermalink", channel=thread.channel, message_ts=thread.thread)
        return str(found["permalink"])

    async def show_receipt(self, message: Origin, status: ReceiptStatus) -> None:
        await self._receipts.show(message, status)

    async def show_status(self, thread: Origin, status: ThreadStatus, title: str, user: str) -> None:
        await self._statuses.show(thread, status, title, user)

    async def upload(self, where: Origin, key: str, name: str, content: bytes) -> None:
        slot = await self._api.call("files.getUploadURLExternal", filename=name, length=len(content))
        await self._api.send("an upload", slot["upload_url"], content)
        await self._api.call(
            "files.completeUploadExternal",
            files=[{"id": slot["file_id"], "title": re.sub(f"-?{key}-?", "", name) or name}],
            channel_id=where.channel,
            thread_ts=where.thread,
        )

    async def prepare_image(self, image: ReadyImage) -> ReadyImage:
        """Upload it to no channel. Slack refuses it in a block until it has found the file's type."""
        slot = await self._api.call(
            "files.getUploadURLExternal", filename=image.name, length=len(image.content)
        )
        await self._api.send("an upload", slot["upload_url"], image.content)
        await self._api.call("files.completeUploadExternal", files=[{"id": slot["file_id"]}])
        for pause in pauses(0.25, 1):
            if (await self._api.call("files.info", file=slot["file_id"]))["file"].get("mimetype"):
                break
            await asyncio.sleep(pause)
        return replace(image, content=b"", upload=slot["file_id"])

    async def history(self, thread: Origin, after: str) -> Sequence[Message]:
        listed = await self._api.listing(
            "conversations.replies", channel=thread.channel, ts=thread.thread, oldest=after
        )
        # Slack adds the root, whatever the range.
        start = max(Decimal(after or 0), Decimal(thread.thread))
        replies = {Decimal(each["ts"]): each for each in listed if is_new_message(each)}
        later = [replies[ts] for ts in sorted(replies) if ts > start]
        # At once, and not one reply after another.
        await self._arrivals.names.learn(unnamed(" ".join(each.get("text", "") for each in later)))
        return [await self._arrivals.message(thread.channel, each) for each in later]

    async def download(self, file: File) -> bytes:
        return await self._api.download(file)

    async def show_home(self, user: str, cards: Sequence[Card]) -> None:
        await self._api.call("views.publish", user_id=user, view=home(cards))

    async def open_spawn_form(self, command: Command, vignes: Sequence[str]) -> None:
        url = command.answer.response_url if isinstance(command.answer, PrivateAnswer) else ""
        form = spawn_form(Opener(origin=command.origin, response_url=url), vignes)
        await self._api.call("views.open", trigger_id=command.trigger, view=form)


def _metadata(key: str) -> Json:
    return {"event_type": "pinard_post", "event_payload": {"key": key}}


def _has_key(message: Json, key: str) -> bool:
    saved = message.get("metadata", {}).get("event_payload", {}).get("key")
    return saved == key or any(key in file.get("name", "") for file in message.get("files", ()))
