"""NiceGUI behind the sign-in check, on a socket that is already listening."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Iterator
from functools import partial

import uvicorn
from fastapi import FastAPI, Request, Response
from nicegui import app, ui
from starlette.routing import Match
from starlette.types import Scope

from pinard_bot.web.access import plain_pages, sockets
from pinard_bot.web.access.auth import Auth
from pinard_bot.web.access.sign_ins import SignIns, Visit, principal_of
from pinard_bot.web.inbox import Inbox
from pinard_bot.web.pages import images, routes
from pinard_core.bus.client import Bus
from pinard_core.bus.sign_in import Pass, Whereabouts
from pinard_core.bus.view import View
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import LOCAL
from pinard_core.model.limits import KB


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.serving = asyncio.Event()

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave the signals to `service.serve`."""
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.serving.set()


@contextlib.asynccontextmanager
async def serving(
    vignoble: Vignoble, buses: dict[str, Bus], view: View, listener: socket.socket, where: Whereabouts
) -> AsyncIterator[None]:
    """Serve the pages while inside. Only once in a process: NiceGUI keeps them in globals."""
    sign_ins = SignIns(buses, view)
    await sign_ins.load()
    inbox = Inbox(buses[LOCAL], view)
    await inbox.load()

    def visit(sign_in: Pass) -> Visit:
        return Visit(vignoble, buses[principal_of(sign_in.holder)], view, sign_in, sign_ins, inbox)

    @app.get("/images/{id}")
    async def image(request: Request, id: str) -> Response:
        return await images.image(visit(request.scope[sockets.SIGN_IN]), id)

    app.add_exception_handler(404, lambda *_: plain_pages.not_found())
    routes.register(lambda: visit(sockets.owner(ui.context.client)))
    sockets.guard(sign_ins)
    config = uvicorn.Config(
        Auth(_nicegui(), _exists, sign_ins, where, vignoble.name),
        log_config=None,
        # Requests and sockets are logged at `info`, with their queries.
        log_level="warning",
        access_log=False,
        server_header=False,
        ws_max_size=1024 * KB,
        timeout_graceful_shutdown=2,
    )
    server = _Server(config)
    try:
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(server.serve([listener]))
            tidying = tasks.create_task(sign_ins.tidy_forever(partial(sockets.close_signed_out, sign_ins)))
            following = tasks.create_task(inbox.follow_forever())
            try:
                await server.serving.wait()
                yield
            finally:
                tidying.cancel()
                following.cancel()
                server.should_exit = True
                await running
    except ExceptionGroup as failures:
        # Callers tell Pinard's own errors by their type.
        raise failures.exceptions[0] from None


def _exists(request: Scope) -> bool:
    return any(route.matches(request)[0] is Match.FULL for route in app.routes)


def _nicegui() -> FastAPI:
    outer = FastAPI(openapi_url=None)
    app.config.socket_io_js_transports = ["websocket"]
    ui.run_with(
        outer,
        title="Pinard",
        favicon="🍷",
        dark=None,
        language="en-US",
        tailwind=False,
        # That loop polls.
        binding_refresh_interval=None,
        reconnect_timeout=15,
        cache_control_directives="private, max-age=31536000, immutable",
        show_welcome_message=False,
    )
    return outer
