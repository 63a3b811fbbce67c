"""Slack's payloads as the contract's records, with the names of people and channels looked up."""

import asyncio
import contextlib
import time
from dataclasses import replace
from functools import partial
from xml.sax.saxutils import escape

from pinard_bot.model.platform import (
    Amendment,
    Arrival,
    Click,
    Command,
    File,
    Listener,
    Message,
    Privacy,
    SpawnForm,
)
from pinard_bot.platforms.slack import DESCRIPTOR, blocks
from pinard_bot.platforms.slack.api import Api, Json
from pinard_bot.platforms.slack.blocks import Opener
from pinard_bot.platforms.slack.markup import after_mention, as_typed, unnamed
from pinard_bot.platforms.slack.sending import PrivateAnswer
from pinard_core.model.cards import Card
from pinard_core.model.errors import PinardError
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin

# Everything that arrived later waits meanwhile, and a form must open within three seconds.
_LOOKUP_SECONDS = 1
_REST_SECONDS = 60
_MOST_LOOKUPS = 10
SURFACE = DESCRIPTOR.name
# The other subtypes are edits, deletions and Slack's own notices.
_SAID = (None, "file_share", "thread_broadcast", "me_message")


class Names:
    """Looks up the people and channels that a text gives by id. A name that cannot be had stays an id."""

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


def is_new_message(event: Json) -> bool:
    return event.get("subtype") in _SAID and "user" in event


def privacy_of(channel: Json) -> Privacy:
    """Who can read a conversation, from what `conversations.info` says of it."""
    return "direct" if channel.get("is_im") else "private" if channel.get("is_private", True) else "public"


def opener_of_click(body: Json) -> Opener:
    container, card = body.get("container", {}), body.get("message", {})
    # A card that one person sees has no `message`, and its timestamp names nothing.
    ts = card.get("ts", "")
    thread = container.get("thread_ts") or card.get("thread_ts", "")
    # The Home tab is in no channel.
    origin = _origin(container.get("channel_id") or body.get("channel", {}).get("id", ""), thread, ts)
    return Opener(
        origin=origin, response_url=body.get("response_url", ""), action=body["actions"][0]["value"]
    )


class Arrivals:
    def __init__(self, api: Api, bot_user: str, listener: Listener) -> None:
        self._listener = listener
        self._api = api
        self._names = Names(api)
        self.bot_user = bot_user

    async def message(self, channel: str, event: Json) -> Message:
        origin = _origin(channel, event.get("thread_ts", ""), event["ts"])
        text = _with_forwarded(event)
        rest = after_mention(text, self.bot_user)
        return Message(
            **vars(self._arrival(f"{channel}:{event['ts']}", event["user"], Opener(origin=origin))),
            text=await self._names.as_typed(text if rest is None else rest),
            mentioned=rest is not None or DESCRIPTOR.is_direct(origin),
            from_bot="bot_id" in event or event["user"] in (self.bot_user, "USLACKBOT"),
            files=tuple(_file(f) for f in event.get("files", ()) if f.get("mode") != "tombstone"),
        )

    async def amendment(self, event: Json) -> Amendment | None:
        """An edit or deletion. None unless a person's words changed: a link that unfolds is a change too."""
        before, after = event.get("previous_message") or {}, event.get("message") or {}
        deleted = event["subtype"] == "message_deleted" or after.get("subtype") == "tombstone"
        if not is_new_message(before) or not (deleted or after.get("text") != before.get("text")):
            return None
        # Our own edits are most of them, and must cost no look-up of names.
        if "bot_id" in before or before["user"] in (self.bot_user, "USLACKBOT"):
            return None
        said = await self.message(event["channel"], before if deleted else before | after)
        change = replace(said, id=f"{said.id}:{event['ts']}")
        return Amendment(**vars(change), of=said.id, deleted=deleted)

    async def command(self, body: Json) -> Command:
        opener = Opener(origin=_origin(body["channel_id"]), response_url=body.get("response_url", ""))
        return Command(
            **vars(self._arrival(body["trigger_id"], body["user_id"], opener)),
            text=await self._names.as_typed(body.get("text", "")),
            trigger=body["trigger_id"],
        )

    def click(self, body: Json) -> Click:
        opener = opener_of_click(body)
        arrival = self._arrival(body["trigger_id"], body["user"]["id"], opener)
        return Click(**vars(arrival), action=opener.action)

    def form(self, body: Json) -> Click | SpawnForm:
        view = body["view"]
        opener = blocks.opener_of(view)
        common = vars(self._arrival(view["id"], body["user"]["id"], opener))
        if view["callback_id"] == blocks.SPAWN:
            return SpawnForm(**common, vigne=blocks.filled(view, "vigne"), task=blocks.filled(view, "task"))
        return Click(**common, action=opener.action, text=blocks.filled(view, "text"))

    def _arrival(self, id: str, user: str, opener: Opener) -> Arrival:
        speaker = Speaker(surface=SURFACE, user=user)
        privately = PrivateAnswer(self._api, user, opener.origin, opener.response_url)
        return Arrival(
            id=f"{SURFACE}:{id}",
            speaker=speaker,
            origin=opener.origin,
            answer=privately if opener.origin.channel else partial(self._answer_at_home, speaker),
            direct=DESCRIPTOR.is_direct(opener.origin),
        )

    async def _answer_at_home(self, speaker: Speaker, card: Card) -> None:
        self._listener.at_home(speaker, card)


def _origin(channel: str, thread: str = "", message: str = "") -> Origin:
    # A root that has replies names itself as its thread.
    return Origin(
        surface=SURFACE, channel=channel, thread="" if thread == message else thread, message=message
    )


def _with_forwarded(event: Json) -> str:
    shared = (each.get("text", "") for each in event.get("attachments", ()) if each.get("is_share"))
    quotes = ("&gt; " + text.replace("\n", "\n&gt; ") for text in shared if text)
    return "\n\n".join(filter(None, (event.get("text", ""), *quotes)))


def _file(file: Json) -> File:
    return File(
        name=file.get("name") or file["id"],
        media_type=file.get("mimetype", ""),
        size=file.get("size", 0),
        url=file.get("url_private_download") or file.get("url_private", ""),
    )
