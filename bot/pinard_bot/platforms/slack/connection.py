"""Socket Mode's connection.

The library's client takes ten seconds to notice a lost socket, retries a bad token for ever, and does not say
when it is connected, which a catch-up depends on.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

from aiohttp import ClientError, ClientWebSocketResponse, WSMsgType

from pinard_bot.model.platform import Listener, SlowDown, TryAgain
from pinard_bot.platforms import network
from pinard_bot.platforms.slack import APP_TOKEN
from pinard_bot.platforms.slack.api import Api, Json
from pinard_core.system.service import pauses

T = TypeVar("T")

# A quiet socket is pinged after this long, and has half as long again to answer.
HEARTBEAT_SECONDS = 6.0
_HELLO_SECONDS = 10
_CLOSE_SECONDS = 1
_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 5
_LOST = "The connection to Slack was lost. Pinard is reconnecting."
_SILENT = "The connection to Slack went silent. Pinard is reconnecting."
_SWITCHED_OFF = "Socket Mode is off. Turn it on in the Slack app's settings."

Deliver = Callable[[Json], Awaitable[None]]


class _Link:
    """One socket, which is read until it is closed."""

    def __init__(self, socket: ClientWebSocketResponse, deliver: Deliver) -> None:
        self._socket = socket
        self._deliver = deliver
        self.spent = asyncio.Event()
        # Empty after a routine refresh.
        self.problem = ""
        self._reader = asyncio.create_task(self._read())

    async def _read(self) -> None:
        try:
            with contextlib.suppress(ClientError, OSError):
                async for frame in self._socket:
                    if frame.type is WSMsgType.TEXT and frame.data.startswith("{"):
                        await self._take(frame.json())
        finally:
            self._spend(_SILENT if isinstance(self._socket.exception(), TimeoutError) else _LOST)

    async def _take(self, frame: Json) -> None:
        if "envelope_id" in frame:
            await self._socket.send_json({"envelope_id": frame["envelope_id"]})
            await self._deliver(frame["payload"])
        elif frame.get("type") == "disconnect":
            self._spend(_SWITCHED_OFF if frame.get("reason") == "link_disabled" else "")

    def _spend(self, problem: str) -> None:
        if not self.spent.is_set():
            self.problem = problem
            self.spent.set()

    @property
    def is_open(self) -> bool:
        return not self._reader.done()

    async def close(self) -> None:
        self._reader.cancel()
        await asyncio.wait([self._reader])
        await _close(self._socket)


async def _close(socket: ClientWebSocketResponse) -> None:
    # Cancelling the handshake cuts the connection.
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_CLOSE_SECONDS):
            await socket.close()


async def _open(api: Api) -> ClientWebSocketResponse | None:
    """Open a socket. None if it was dropped before Slack's greeting."""
    url = (await api.call("apps.connections.open", token=APP_TOKEN))["url"]
    with network.failures_of("Slack"):
        async with asyncio.timeout(_HELLO_SECONDS), contextlib.AsyncExitStack() as unless_greeted:
            socket = await api.open_socket(url, HEARTBEAT_SECONDS)
            unless_greeted.push_async_callback(_close, socket)
            frame = await socket.receive()
            if frame.type is not WSMsgType.TEXT or frame.json().get("type") != "hello":
                return None
            unless_greeted.pop_all()
    return socket


async def until_reached(attempt: Callable[[], Awaitable[T]], listener: Listener) -> T:
    waits = pauses(_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
    while True:
        try:
            return await attempt()
        except SlowDown as error:
            listener.disconnected(f"Slack asked Pinard to wait {error.seconds:g} s before connecting.")
            await asyncio.sleep(error.seconds)
        except TryAgain as error:
            listener.disconnected(f"{error} Pinard is trying again.")
            await asyncio.sleep(next(waits))


async def stay_connected(api: Api, listener: Listener, deliver: Deliver) -> None:
    """Acknowledge each envelope, then deliver its payload."""
    links: list[_Link] = []
    attempts = 0

    async def attempt() -> ClientWebSocketResponse | None:
        nonlocal attempts
        attempts += 1
        return await _open(api)

    try:
        while True:
            if (socket := await until_reached(attempt, listener)) is None:
                # Slack is answering, so its rate limit slows a run of these, and the pause need not grow.
                listener.disconnected(_LOST)
                await asyncio.sleep(_FIRST_PAUSE_SECONDS)
                continue
            # A refresh that went smoothly leaves no gap, and no problem to clear.
            if not (attempts == 1 and links and links[0].is_open):
                listener.connected()
            attempts = 0
            links.append(link := _Link(socket, deliver))
            # A socket that Slack is retiring serves until its successor is open, so no click falls between.
            if len(links) > 1:
                await links.pop(0).close()
            await link.spent.wait()
            if link.problem:
                listener.disconnected(link.problem)
                await links.pop().close()
    finally:
        for link in links:
            await link.close()
