"""The HTTP server for webhooks. Anyone may reach it, so all that a stranger can make it spend is bounded."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial

from aiohttp import web

from pinard_core.config.webhooks import Webhooks
from pinard_core.model.allowance import Allowance
from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.webhooks import senders

BODY_BYTES = 1_000_000
CONNECTION_SECONDS = 5.0
CONNECTIONS = 32
ARRIVALS = Allowance(burst=100, seconds=0.02)

# Called with a sender's name and a project. Returns the vignes that it woke.
Heard = Callable[[str, str], list[str]]

# aiohttp logs a traceback for each malformed request, with which a stranger could fill the disk.
_unlogged = logging.getLogger(f"{__name__}.http")
_unlogged.disabled = True


@contextlib.asynccontextmanager
async def listening(settings: Webhooks, env: Mapping[str, str], heard: Heard) -> AsyncIterator[None]:
    if not (secrets := senders.secrets(env)):
        names = ", ".join(map(senders.variable, senders.SENDERS))
        raise ConfigError(f"Webhooks are off, for want of a secret. Set one of {names}, and restart Pinard.")
    door = _Door(secrets, heard)
    try:
        server = await asyncio.get_running_loop().create_server(door, settings.bind, settings.port)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else "no such address here"
        raise Unavailable(
            f"Webhooks cannot listen on {settings.bind}, port {settings.port}: {cause}. "
            "Free it, or change `webhooks` in vignes.yaml. Polling goes on."
        ) from None
    try:
        yield
    finally:
        server.close()
        door.cut_all()


class _Door(web.Server):
    def __init__(self, secrets: Mapping[str, str], heard: Heard) -> None:
        answer = partial(_answer, secrets, heard)
        super().__init__(answer, logger=_unlogged, access_log=None, auto_decompress=False, lingering_time=0)
        self._arrivals = ARRIVALS
        # Oldest first.
        self._open: dict[web.RequestHandler, tuple[asyncio.Transport, asyncio.TimerHandle]] = {}

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        loop = asyncio.get_running_loop()
        if self._arrivals.wait(loop.time()):
            transport.abort()
            return
        self._arrivals = self._arrivals.used(loop.time())
        self._open[handler] = transport, loop.call_later(CONNECTION_SECONDS, self._cut, handler)
        # The oldest goes, so that idle connections cannot keep a forge out.
        if len(self._open) > CONNECTIONS:
            self._cut(next(iter(self._open)))

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        if handler in self._open:
            self._open.pop(handler)[1].cancel()

    def cut_all(self) -> None:
        for handler in list(self._open):
            self._cut(handler)

    def _cut(self, handler: web.RequestHandler) -> None:
        transport, deadline = self._open.pop(handler)
        deadline.cancel()
        transport.abort()


async def _answer(secrets: Mapping[str, str], heard: Heard, request: web.BaseRequest) -> web.Response:
    status, text = await _judge(secrets, heard, request)
    response = web.Response(status=status, text=f"{text}\n")
    # One request for each connection, so that the limits on those bound both.
    response.force_close()
    return response


async def _judge(secrets: Mapping[str, str], heard: Heard, request: web.BaseRequest) -> tuple[int, str]:
    """A forge shows these words to whoever is setting up the webhook."""
    if (body := await _body(request)) is None:
        return 413, f"The body is over {BODY_BYTES:,} bytes. The next poll will find the news."
    # A proxy may put anything before it.
    name = request.path.rstrip("/").rpartition("/")[2]
    if request.method != "POST" or name not in senders.SENDERS:
        return 404, f"POST to one of /{', /'.join(senders.SENDERS)}."
    if name not in secrets or not senders.authentic(name, secrets[name], request.headers, body):
        return 401, f"The secret is not Pinard's {senders.variable(name)}, or the body was not sent as JSON."
    try:
        project = senders.project(name, request.content_type, body)
    except ValueError:
        return 400, "The body is not JSON."
    # A forge turns off a webhook that keeps failing, and a group's tells of projects that are not ours.
    vignes = heard(name, project)
    return 200, f"Polling {', '.join(vignes)}." if vignes else "No vigne has that project."


async def _body(request: web.BaseRequest) -> bytes | None:
    """None if it is too large."""
    if (request.content_length or 0) > BODY_BYTES:
        return None
    try:
        await request.content.readexactly(BODY_BYTES + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    return None
