"""Slack's conversations: who can read one, whether Pinard can work in it, and its messages' addresses."""

import re
from urllib.parse import parse_qs, urlsplit

from pinard_bot.model.platform import Declined, Gone, Privacy, Rejected
from pinard_bot.platforms.slack import DESCRIPTOR
from pinard_bot.platforms.slack.api import Api, Json
from pinard_core.model.sessions import Origin

_PERMALINK = re.compile(r"/archives/([A-Z][A-Z0-9]+)/p(\d{10})(\d{6})/?")
_TIMESTAMP = re.compile(r"\d+\.\d+")
_NOT_FULL_MEMBER = ("is_restricted", "is_ultra_restricted", "is_stranger", "deleted")
_GREETING = "I cannot post in a conversation that I am not part of, so what you start there shows here."


def origin(channel: str, thread: str = "", message: str = "") -> Origin:
    # A root that has replies names itself as its thread.
    return Origin(
        surface=DESCRIPTOR.name, channel=channel, thread="" if thread == message else thread, message=message
    )


def place_in(url: str) -> Origin | None:
    """The message that an address on Slack opens."""
    address = urlsplit(url)
    if not (found := _PERMALINK.fullmatch(address.path)):
        return None
    thread = parse_qs(address.query).get("thread_ts", [""])[0]
    return origin(found[1], thread if _TIMESTAMP.fullmatch(thread) else "", f"{found[2]}.{found[3]}")


def privacy_of(channel: Json) -> Privacy:
    """Who can read a conversation, from what `conversations.info` says of it."""
    if channel.get("is_im"):
        return "direct"
    if channel.get("is_ext_shared"):
        return "shared"
    return "private" if channel.get("is_private", True) else "public"


def is_in(channel: Json) -> bool:
    """Whether Pinard is in a conversation. Slack describes no direct or group message that it is not in."""
    return any(channel.get(key) for key in ("is_member", "is_im", "is_mpim"))


class Places:
    def __init__(self, api: Api, team: str) -> None:
        self._api = api
        self._team = team
        # Each person's direct conversation with Pinard.
        self._direct: dict[str, str] = {}

    async def described(self, channel: str) -> Json:
        """Empty for a conversation that Slack hides, as it does any private one that the app is not in."""
        try:
            return dict((await self._api.call("conversations.info", channel=channel))["channel"])
        except Declined:
            return {}

    async def message(self, place: Origin) -> Json:
        ts = place.message or place.thread
        page = await self._api.call(
            "conversations.replies",
            channel=place.channel,
            ts=place.thread or ts,
            oldest=ts,
            latest=ts,
            inclusive=True,
        )
        found: Json | None = next((each for each in page["messages"] if each["ts"] == ts), None)
        if found is None or found.get("subtype") == "tombstone":
            raise Gone("The Slack message was deleted.")
        return found

    async def can_read(self, user: str, id: str) -> bool:
        if not (channel := await self.described(id)):
            return False
        if channel.get("is_im"):
            return channel.get("user") == user
        try:
            if not channel.get("is_private", True) and await self._is_full_member(user):
                return True
            return user in await self._api.listing("conversations.members", "members", channel=id)
        except Rejected:
            return False

    async def _is_full_member(self, id: str) -> bool:
        """Guests, and people of other organisations, read only the channels that they were let into."""
        user = (await self._api.call("users.info", user=id))["user"]
        teams = (user.get("team_id"), *user.get("enterprise_user", {}).get("teams", ()))
        return self._team in teams and not any(user.get(key) for key in _NOT_FULL_MEMBER)

    async def workable(self, user: str, place: Origin) -> Origin:
        """The place or, if Pinard can neither post nor listen there, its direct messages with the person."""
        if self._direct.get(user) == place.channel:
            return place
        channel = await self.described(place.channel)
        if channel.get("is_im"):
            self._direct[user] = place.channel
        return place if is_in(channel) else origin(await self._direct_with(user))

    async def _direct_with(self, user: str) -> str:
        if user not in self._direct:
            listed = await self._api.listing("users.conversations", "channels", types="im")
            self._direct |= {each["user"]: each["id"] for each in listed}
        if user not in self._direct:
            # This opens the conversation, with no scope that the first manifest lacked.
            greeted = await self._api.call("chat.postMessage", channel=user, text=_GREETING)
            self._direct[user] = greeted["channel"]
        return self._direct[user]
