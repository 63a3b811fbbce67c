"""Slack's payloads as the contract's records, with the names of people and channels looked up."""

import asyncio
import contextlib
from dataclasses import replace
from functools import partial

from pinard_bot.model.platform import (
    Amendment,
    Arrival,
    Click,
    Command,
    File,
    Listener,
    Message,
    Shortcut,
    SpawnForm,
    Stop,
)
from pinard_bot.platforms.slack import DESCRIPTOR, blocks
from pinard_bot.platforms.slack.api import Api, Json
from pinard_bot.platforms.slack.blocks import Opener
from pinard_bot.platforms.slack.content import content_of, is_from_bot, why_left_out
from pinard_bot.platforms.slack.markup import opens_with_mention, without_mention
from pinard_bot.platforms.slack.names import Names, name_in
from pinard_bot.platforms.slack.places import Places, origin
from pinard_bot.platforms.slack.sending import PrivateAnswer
from pinard_core.model.cards import Card
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.roles import Speaker

SURFACE = DESCRIPTOR.name
# The other subtypes are edits, deletions and Slack's own notices.
_SAID = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
# Everything that arrived later waits meanwhile.
_CALL_SECONDS = 5


def is_new_message(event: Json) -> bool:
    return event.get("subtype") in _SAID and ("user" in event or "bot_id" in event)


def opener_of_click(body: Json) -> Opener:
    container, card = body.get("container", {}), body.get("message", {})
    # A card that one person sees has no `message`, and its timestamp names nothing.
    ts = card.get("ts", "")
    thread = container.get("thread_ts") or card.get("thread_ts", "")
    # The Home tab is in no channel.
    place = origin(container.get("channel_id") or body.get("channel", {}).get("id", ""), thread, ts)
    return Opener(origin=place, response_url=body.get("response_url", ""), action=body["actions"][0]["value"])


class Arrivals:
    def __init__(self, api: Api, identity: Json, listener: Listener) -> None:
        """`identity` is the answer to auth.test."""
        self._listener = listener
        self._api = api
        self._bot_user, self._bot_id = identity["user_id"], identity.get("bot_id")
        self.names = Names(api)
        self.places = Places(api, identity["team_id"])

    def is_own(self, message: Json) -> bool:
        return bool(message.get("user") == self._bot_user or message.get("bot_id", "") == self._bot_id)

    async def message(self, channel: str, event: Json) -> Message:
        place = origin(channel, event.get("thread_ts", ""), event["ts"])
        user = event.get("user") or event.get("bot_id", "")
        content, own = content_of(event), self.is_own(event)
        rest = without_mention(content.text, self._bot_user)
        mentioned = rest is not None or DESCRIPTOR.is_direct(place)
        files = await self._in_full(content.files)
        profile = event.get("bot_profile") or event.get("user_profile") or {}
        return Message(
            **vars(self._arrival(f"{channel}:{event['ts']}", user, Opener(origin=place))),
            text=await self.names.as_typed(content.text if rest is None else rest),
            material=await self.names.as_typed("\n\n".join(content.material)),
            left_out=(*content.left_out, *filter(None, map(why_left_out, files))),
            mentioned=mentioned,
            for_another=not mentioned and opens_with_mention(content.text),
            from_bot=own or is_from_bot(event),
            own=own,
            author=event.get("username") or name_in(profile),
            files=tuple(_file(file) for file in files if not why_left_out(file)),
        )

    async def _in_full(self, files: list[Json]) -> list[Json]:
        """In a Slack Connect channel, an event gives only a file's id."""
        found = {file["id"]: file for file in files}
        if stubs := [id for id, file in found.items() if file.get("file_access") == "check_file_info"]:
            found |= zip(stubs, await asyncio.gather(*map(self._file_info, stubs)), strict=True)
        return list(found.values())

    async def _file_info(self, id: str) -> Json:
        """Empty if Slack will not say, and the file is then named as left out."""
        with contextlib.suppress(TimeoutError, PinardError):
            async with asyncio.timeout(_CALL_SECONDS):
                return dict((await self._api.call("files.info", file=id))["file"])
        return {}

    async def amendment(self, event: Json) -> Amendment | None:
        """An edit or deletion. None unless a person's words changed: a link that unfolds is a change too."""
        before, after = event.get("previous_message") or {}, event.get("message") or {}
        deleted = event["subtype"] == "message_deleted" or after.get("subtype") == "tombstone"
        if not is_new_message(before) or not (deleted or after.get("text") != before.get("text")):
            return None
        # Our own edits are most of them, and must cost no look-up of names.
        if is_from_bot(before) or self.is_own(before):
            return None
        said = await self.message(event["channel"], before if deleted else before | after)
        change = replace(said, id=f"{said.id}:{event['ts']}")
        return Amendment(**vars(change), of=said.id, deleted=deleted)

    async def command(self, body: Json) -> Command:
        opener = Opener(origin=origin(body["channel_id"]), response_url=body.get("response_url", ""))
        arrival = self._arrival(body["trigger_id"], body["user_id"], opener)
        if arrival.direct or body.get("channel_name", "").startswith("mpdm-"):
            arrival = await self._where_pinard_is(arrival)
        text = await self.names.as_typed(body.get("text", ""))
        return Command(**vars(arrival), text=text, trigger=body["trigger_id"])

    async def shortcut(self, body: Json) -> Shortcut:
        message = await self.message(body["channel"]["id"], body["message"])
        opener = Opener(origin=message.origin, response_url=body.get("response_url", ""))
        arrival = self._arrival(body["trigger_id"], body["user"]["id"], opener)
        return Shortcut(**vars(await self._where_pinard_is(arrival)), message=message)

    async def _where_pinard_is(self, arrival: Arrival) -> Arrival:
        """Commands and shortcuts come even from where Pinard is not. Private answers still show there."""
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                place = await self.places.workable(arrival.speaker.user, arrival.origin)
        except TimeoutError:
            raise Unavailable("Slack did not say in time whether Pinard can post here.") from None
        return replace(arrival, origin=place, direct=DESCRIPTOR.is_direct(place))

    def stop(self, event: Json) -> Stop:
        opener = Opener(origin=origin(event["channel"], event.get("thread_ts", "")))
        id = f"{event['channel']}:stop:{event['event_ts']}"
        return Stop(**vars(self._arrival(id, event["user"], opener)))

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


def _file(file: Json) -> File:
    return File(
        name=file.get("name") or file["id"],
        media_type=file.get("mimetype", ""),
        size=file.get("size", 0),
        url=file.get("url_private_download") or file.get("url_private", ""),
    )
