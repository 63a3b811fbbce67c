"""Whether Discord is set up: the token, the intent, the channels and permissions. Every call only reads."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import TypeVar

import aiohttp
from pydantic import TypeAdapter, ValidationError

from pinard_bot.platforms import network
from pinard_bot.platforms.checkup import channel_findings
from pinard_bot.platforms.discord import DESCRIPTOR, TOKEN, settings
from pinard_core.model.errors import ConfigError, PinardError, Unavailable
from pinard_core.model.health import Finding, explained, failed, ok, warning
from pinard_core.model.record import Record

T = TypeVar("T")

_NETWORK = f"Check the network, any proxy and {settings.API_URL}, then try again."
_INVITE = "Open the invite link that `pinard setup discord` prints."
_ADMINISTRATOR = 1 << 3
# Text and announcement channels, in which a message can start a thread, and forums, in which each does.
_TEXT, _FORUMS = (0, 5), (15, 16)
_TIMEOUT = aiohttp.ClientTimeout(total=15)
_LONGEST_PAUSE = 3


class User(Record):
    id: str
    username: str


class Application(Record):
    id: str = ""
    flags: int = 0
    interactions_endpoint_url: str | None = None


class Overwrite(Record):
    id: str
    allow: int
    deny: int


class Channel(Record):
    type: int
    name: str | None = None
    guild_id: str = ""
    permission_overwrites: tuple[Overwrite, ...] = ()


class Role(Record):
    id: str
    permissions: int


class Member(Record):
    roles: tuple[str, ...]


async def findings(env: Mapping[str, str], channels: Sequence[str] | None = None) -> list[Finding]:
    """Check the token's kind, whether Discord takes it, the application's settings, and each channel."""
    async with aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session:
        try:
            api = _Api(session, settings.api_url(env), settings.token(env))
            me = await api.get(User, "/users/@me")
            application = await api.get(Application, "/oauth2/applications/@me")
        except PinardError as error:
            return [failed("Discord token", *explained(error, _NETWORK))]
        seen = await channel_findings(DESCRIPTOR, channels, lambda id: _channel(api, me, id))
    return [ok("Discord token", f"It is @{me.username}."), *judge_application(application), *seen]


async def application_id(env: Mapping[str, str]) -> str:
    async with aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session:
        api = _Api(session, settings.api_url(env), settings.token(env))
        return (await api.get(Application, "/oauth2/applications/@me")).id


def judge_application(application: Application) -> list[Finding]:
    found = [ok("Discord intents", "Message Content is on.")]
    if not application.flags & settings.MESSAGE_CONTENT_FLAGS:
        found = [warning("Discord intents", *explained(settings.NO_MESSAGE_CONTENT, ""))]
    if application.interactions_endpoint_url:
        text = "The application has an Interactions Endpoint URL, so Pinard gets no command or click."
        fix = "Clear it on the General Information page, in Discord's developer portal."
        found.append(failed("Discord commands", text, fix))
    return found


def lacking(user: str, member: Member, roles: Sequence[Role], channel: Channel) -> list[str]:
    """The needed permissions that the user does not have there. @everyone has the server's id."""
    granted = 0
    for role in roles:
        if role.id in (channel.guild_id, *member.roles):
            granted |= role.permissions
    if granted & _ADMINISTRATOR:
        return []
    # Each level overrides the one before, and within a level an allowance beats a denial.
    for level in ((channel.guild_id,), member.roles, (user,)):
        overwrites = [one for one in channel.permission_overwrites if one.id in level]
        for overwrite in overwrites:
            granted &= ~overwrite.deny
        for overwrite in overwrites:
            granted |= overwrite.allow
    if channel.type in _FORUMS:
        # There, Send Messages is what makes a thread.
        granted |= settings.PERMISSIONS["Create Public Threads"]
    return [name for name, bit in settings.PERMISSIONS.items() if not granted & bit]


async def _channel(api: "_Api", me: User, id: str) -> Finding:
    subject = f"Discord channel {id}"
    copy = "With Developer Mode on, right-click a text channel, and put its Channel ID in vignes.yaml."
    if not (id.isascii() and id.isdecimal()):
        return failed(subject, "That is not a channel's id, which is a number.", copy)
    try:
        channel = await api.get(Channel, f"/channels/{id}")
        if channel.type not in (*_TEXT, *_FORUMS):
            return failed(subject, "That is not a text channel or a forum, so it can hold no threads.", copy)
        server = f"/guilds/{channel.guild_id}"
        roles = await api.get(list[Role], f"{server}/roles")
        member = await api.get(Member, f"{server}/members/{me.id}")
    except _Denied as denial:
        if denial.status == 404:
            return failed(subject, "Discord has no such channel.", copy)
        text = "Pinard is not in that server, or may not view the channel."
        return failed(subject, text, f"{_INVITE} If the channel is private, add the bot to it.")
    except PinardError as error:
        return failed(subject, *explained(error, _NETWORK))
    if missing := lacking(me.id, member, roles, channel):
        fix = "Allow them for the bot's role, under Edit Channel, Permissions."
        uses = " ".join(f"With {name} it could {settings.USES[name]}." for name in missing)
        verdict = warning if settings.OPTIONAL.issuperset(missing) else failed
        return verdict(subject, f"In #{channel.name}, Pinard lacks {', '.join(missing)}. {uses}", fix)
    privacy = "private" if "View Channels" in lacking("", Member(roles=()), roles, channel) else "public"
    return ok(subject, f"Pinard has all that it needs in #{channel.name}, a {privacy} channel.")


class _Denied(PinardError):
    def __init__(self, status: int) -> None:
        super().__init__(f"Discord answered with HTTP {status}.")
        self.status = status


class _Api:
    """Not discord.py, whose address is one global, and which waits out any rate limit."""

    def __init__(self, session: aiohttp.ClientSession, url: str, token: str) -> None:
        self._session, self._url = session, url
        self._headers = {"Authorization": f"Bot {token}", "User-Agent": "DiscordBot (pinard, 1)"}

    async def get(self, kind: type[T], path: str, *, again: bool = True) -> T:
        with network.failures_of("Discord"):
            async with self._session.get(self._url + path, headers=self._headers) as response:
                status, body = response.status, await response.read()
        if status == 429:
            pause = response.headers.get("Retry-After", "")
            if not (again and pause.isdecimal() and int(pause) <= _LONGEST_PAUSE):
                raise Unavailable("Discord asked for a pause. Try again in a minute.")
            await asyncio.sleep(int(pause))
            return await self.get(kind, path, again=False)
        if status == 401:
            raise ConfigError(f"Discord refused {TOKEN}. {settings.WHERE_TO_GET}")
        if status in (403, 404):
            raise _Denied(status)
        try:
            return TypeAdapter(kind).validate_json(body)
        except ValidationError:
            raise Unavailable(f"The answer (HTTP {status}) was not that of Discord's API.") from None
