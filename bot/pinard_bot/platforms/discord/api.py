"""Requests to Discord, through whichever client is logged in."""

from typing import Any

import discord
from discord.http import Route

from pinard_bot.model.platform import TryAgain
from pinard_bot.platforms.discord.errors import ARCHIVED, Declined, reaching
from pinard_bot.platforms.discord.settings import API_URL

Json = dict[str, Any]


class Api:
    def __init__(self, client: discord.Client) -> None:
        self._client = client

    @property
    def client(self) -> discord.Client:
        if self._client.is_closed():
            raise TryAgain("Pinard is reconnecting to Discord.")
        return self._client

    async def call(self, what: str, request: str, body: object = None, **ids: str | int) -> Any:
        """`request` is a method and a path, with the names that discord.py counts rate limits by."""
        route = Route(*request.split(), **ids)  # type: ignore[arg-type]
        arguments: Json = {} if body is None else {"json": body}
        async with reaching(what):
            answer = await self.client.http.request(route, **arguments)
        if answer and isinstance(answer, str):
            raise TryAgain(f"The answer was not Discord's. Check {API_URL} and any proxy.")
        return answer

    async def post(self, channel: str, message: Json) -> str:
        """Posting reopens an archived thread by itself."""
        request = "POST /channels/{channel_id}/messages"
        return str(
            (await self.call(f"post in channel {channel}", request, message, channel_id=channel))["id"]
        )

    async def change(self, what: str, request: str, body: object = None, **ids: str) -> None:
        """A call about an existing message, which Discord refuses while its thread is archived."""
        try:
            await self.call(what, request, body, **ids)
        except Declined as error:
            if error.code != ARCHIVED:
                raise
            reopen = "PATCH /channels/{channel_id}"
            await self.call("reopen a thread", reopen, {"archived": False}, channel_id=ids["channel_id"])
            await self.call(what, request, body, **ids)

    async def channel(self, id: int) -> discord.abc.Snowflake:
        """A channel or thread. The library forgets a thread when it is archived, so that takes a request."""
        async with reaching(f"describe channel {id}"):
            return self.client.get_channel(id) or await self.client.fetch_channel(id)

    async def messages(self, channel: str, after: int) -> list[discord.Message]:
        """Oldest first."""
        place = self.client.get_partial_messageable(int(channel))
        async with reaching(f"read the history of channel {channel}", 120):
            pages = place.history(limit=None, after=discord.Object(after), oldest_first=True)
            return [message async for message in pages]
