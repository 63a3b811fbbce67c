"""Requests to Discord, through whichever client is logged in, and its failures as the contract's errors."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

import discord
from discord.http import Route

from pinard_bot.model.platform import Closed, Declined, Gone, Rejected, SlowDown, TryAgain
from pinard_bot.platforms import network
from pinard_bot.platforms.discord import TOKEN
from pinard_bot.platforms.discord.images import WithImages
from pinard_bot.platforms.discord.settings import API_URL, PERMISSIONS, WHERE_TO_GET
from pinard_core.model.errors import PinardError

# Discord's own codes.
ACKNOWLEDGED, HAS_THREAD, NO_PERMISSION = 40060, 160004, 50013
_NO_CHANNEL, _NO_MESSAGE, _NO_ACCESS = 10003, 10008, 50001
_NOT_OURS, _ARCHIVED, _LOCKED = 50005, 50083, 160005

BAD_TOKEN = f"Discord does not accept {TOKEN}. {WHERE_TO_GET}"
_CALL_SECONDS, _HISTORY_SECONDS = 15, 120
Json = dict[str, Any]


class _Archived(Closed):
    """A post reopens an archived thread by itself, so for a post this means that it is locked too."""


@contextlib.asynccontextmanager
async def reaching(what: str, seconds: float | None = _CALL_SECONDS) -> AsyncIterator[None]:
    """Give a call a deadline and the contract's errors. `what` ends "Discord refused to …"."""
    try:
        with network.failures_of("Discord"):
            async with asyncio.timeout(seconds):
                yield
    except discord.RateLimited as error:
        raise SlowDown(error.retry_after) from None
    except discord.LoginFailure:
        raise Rejected(BAD_TOKEN) from None
    except discord.HTTPException as error:
        raise _failure(what, error) from None
    except RuntimeError as error:
        # How aiohttp fails when a client is replaced between two requests of one call.
        if str(error) != "Session is closed":
            raise
        raise TryAgain("Pinard is reconnecting to Discord.") from error


def _failure(what: str, error: discord.HTTPException) -> PinardError:
    if error.status == 429:
        wait = error.response.headers.get("Retry-After", "")
        return SlowDown(int(wait) if wait.isdecimal() else 5)
    if error.status >= 500:
        return TryAgain(f"Discord answered with HTTP {error.status}.")
    if error.status == 401:
        return Declined(BAD_TOKEN, error.code)
    refused = f"Discord refused to {what}"
    if error.code == _NO_CHANNEL:
        return Gone(f"{refused}: there is no such channel. Check chat.discord.channel in vignes.yaml.")
    if error.code == _NO_MESSAGE:
        return Gone(f"{refused}: the message was deleted.")
    if error.code == _ARCHIVED:
        return _Archived(f"{refused}: the thread is archived or locked.")
    if error.code == _LOCKED:
        return Closed(f"{refused}: the thread is locked.")
    if error.code == _NOT_OURS:
        return Closed(f"{refused}: it was posted by another bot.")
    advice = {
        _NO_ACCESS: "Invite the bot to the server, and let its role view the channel.",
        NO_PERMISSION: f"There, the bot's role needs: {', '.join(PERMISSIONS)}.",
    }.get(error.code, "")
    reason = " ".join(error.text.split())[:200] or f"HTTP {error.status}"
    return Declined(f"{refused}: {reason.rstrip('.')}. {advice}".strip(), error.code)


class Api:
    def __init__(self, client: discord.Client) -> None:
        self._client = client

    @property
    def client(self) -> discord.Client:
        if self._client.is_closed():
            raise TryAgain("Pinard is reconnecting to Discord.")
        return self._client

    async def call(self, what: str, request: str, body: object = None, **ids: str | int) -> Any:
        """Make a request: a method and a path, with the names that discord.py counts rate limits by."""
        route = Route(*request.split(), **ids)  # type: ignore[arg-type]
        arguments: Json = {} if body is None else {"json": body}
        if isinstance(body, WithImages):
            arguments = body.request()
        async with reaching(what):
            answer = await self.client.http.request(route, **arguments)
        if answer and isinstance(answer, str):
            raise TryAgain(f"The answer was not Discord's. Check {API_URL} and any proxy.")
        return answer

    async def post(self, channel: str, message: Json | WithImages) -> str:
        """Post a message, and return its id. That reopens an archived thread, unless it is locked."""
        what, request = f"post in channel {channel}", "POST /channels/{channel_id}/messages"
        return str((await self.call(what, request, message, channel_id=channel))["id"])

    async def change(self, what: str, request: str, body: object = None, **ids: str) -> None:
        """A call about an existing message, which Discord refuses while its thread is archived."""
        try:
            await self.call(what, request, body, **ids)
        except _Archived:
            reopen = "PATCH /channels/{channel_id}"
            try:
                await self.call("reopen a thread", reopen, {"archived": False}, channel_id=ids["channel_id"])
            except Declined as refusal:
                raise Closed(str(refusal)) from None
            await self.call(what, request, body, **ids)

    async def direct_channel(self, user: str) -> str:
        """The id of the bot's direct conversation with someone."""
        opened = await self.call("open a direct message", "POST /users/@me/channels", {"recipient_id": user})
        return str(opened["id"])

    async def channel(self, id: int) -> discord.abc.Snowflake:
        """A channel or thread. The library forgets a thread when it is archived, so that takes a request."""
        async with reaching(f"describe channel {id}"):
            return self.client.get_channel(id) or await self.client.fetch_channel(id)

    async def forum(self, id: str) -> discord.ForumChannel | None:
        """The channel, if it is a forum: it holds only threads, each with its first message inside."""
        with contextlib.suppress(Rejected):
            if id and isinstance(channel := await self.channel(int(id)), discord.ForumChannel):
                return channel
        return None

    async def message(self, channel: str, id: str) -> discord.Message:
        async with reaching(f"hand over a message in channel {channel}"):
            return await self.client.get_partial_messageable(int(channel)).fetch_message(int(id))

    async def messages(self, channel: str, after: int) -> list[discord.Message]:
        """The messages after that id, oldest first."""
        place = self.client.get_partial_messageable(int(channel))
        found: list[discord.Message] = []
        async with reaching(f"read the history of channel {channel}", _HISTORY_SECONDS):
            while True:
                last = found[-1] if found else discord.Object(after)
                try:
                    async for message in place.history(limit=None, after=last, oldest_first=True):
                        found.append(message)
                except discord.RateLimited as pause:
                    # A caller that began again would spend each new allowance on the same first pages.
                    if not found or pause.retry_after > _CALL_SECONDS:
                        raise
                    await asyncio.sleep(pause.retry_after)
                else:
                    return found
