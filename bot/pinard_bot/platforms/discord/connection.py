"""Logging in and staying connected.

The library resumes a dropped socket. After any other failure it would wait up to a quarter of an hour, so a
new client is started here instead.
"""

import asyncio
from collections.abc import Callable

import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from pinard_bot.model.platform import Listener, Rejected, SlowDown, TryAgain
from pinard_bot.platforms import network
from pinard_bot.platforms.discord.api import Api
from pinard_bot.platforms.discord.client import Client
from pinard_bot.platforms.discord.errors import BAD_TOKEN, reaching
from pinard_bot.platforms.discord.settings import API_URL
from pinard_core.system.service import pauses

_PAUSES = (0.2, 5)
_BAD_TOKEN, _INTENT_REFUSED = 4004, 4014


async def stay_connected(token: str, api_url: str, listener: Listener, on_api: Callable[[Api], None]) -> None:
    Route.BASE = api_url
    content, waits = True, pauses(*_PAUSES)
    while True:
        client = Client(listener, on_api, content=content, proxy=network.proxy_for(api_url))
        try:
            await _serve(client, token)
        except discord.ConnectionClosed as closed:
            if closed.code != _INTENT_REFUSED or not content:
                raise _refusal(closed.code) from None
            content = False
        except SlowDown as error:
            listener.disconnected(f"Discord asked Pinard to wait {error.seconds:g} s before connecting.")
            await asyncio.sleep(error.seconds)
        except TryAgain as error:
            listener.disconnected(f"{error} Pinard is trying again.")
            waits = pauses(*_PAUSES) if client.was_connected else waits
            await asyncio.sleep(next(waits))


async def _serve(client: Client, token: str) -> None:
    async with client:
        async with reaching(f"let Pinard log in (check {API_URL}, if it is set)", 30):
            await client.login(token)
        # The library would use its built-in address, whatever the API's is.
        gateway = await Api(client).call("name its gateway", "GET /gateway/bot")
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(gateway["url"])
        allowance = gateway["session_start_limit"]
        if not allowance["remaining"]:
            # Connecting past the day's allowance makes Discord reset the token.
            raise SlowDown(allowance["reset_after"] / 1000)
        async with reaching("connect", None):
            await client.connect(reconnect=False)
    raise TryAgain("Discord closed the connection.")


def _refusal(code: int) -> Rejected:
    return Rejected(BAD_TOKEN if code == _BAD_TOKEN else f"Discord closed the connection with code {code}.")
