"""A small HTTP server. Anyone may reach it, so all that a stranger can make it spend is bounded."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable

from aiohttp import web

from pinard_core.model.errors import Unavailable
from pinard_core.model.limits import Allowance

CONNECTION_SECONDS = 5.0
CONNECTIONS = 32
ARRIVALS = Allowance(burst=100, seconds=0.02)

Answer = Callable[[web.BaseRequest], Awaitable[web.Response]]

# aiohttp logs a traceback for each malformed request, with which a stranger could fill the disk.
_unlogged = logging.getLogger(f"{__name__}.http")
_unlogged.disabled = True


@contextlib.asynccontextmanager
async def opened(name: str, bind: str, port: int, answer: Answer, advice: str) -> AsyncIterator[None]:
    connections = _BoundedServer(answer)
    try:
        server = await asyncio.get_running_loop().create_server(connections, bind, port)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else "no such address here"
        raise Unavailable(f"{name} cannot listen on {bind}, port {port}: {cause}. {advice}") from None
    try:
        yield
    finally:
        server.close()
        connections.cut_all()


class _BoundedServer(web.Server):
    def __init__(self, answer: Answer) -> None:
        async def once(request: web.BaseRequest) -> web.Response:
            response = await answer(request)
            # One request for each connection, so that the limits on those bound both.
            response.force_close()
            return response

        super().__init__(once, logger=_unlogged, access_log=None, auto_decompress=False, lingering_time=0)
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
