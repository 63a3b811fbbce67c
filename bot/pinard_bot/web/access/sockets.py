"""Keeps each page to the sign-in that opened it. NiceGUI alone trusts whoever names a page's id."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from nicegui import Client, core
from starlette.requests import HTTPConnection

from pinard_bot.web.access.sign_ins import SignIns
from pinard_core.bus.sign_in import Pass

PATH = "/_nicegui_ws"
# Where `Auth` leaves a request's sign-in, in its ASGI scope.
SIGN_IN = "pinard.sign_in"


def owner(page: Client) -> Pass:
    found: Pass = page.request.scope[SIGN_IN]
    return found


def may_open(socket: HTTPConnection, sign_in: Pass) -> bool:
    """Whether the socket names a page of this sign-in's. Only the key gets a page, and so its id."""
    pages = [Client.instances.get(id) for id in socket.query_params.getlist("client_id")]
    theirs = bool(pages) and all(page and owner(page) == sign_in for page in pages)
    return theirs and "sid" not in socket.query_params


def guard(sign_ins: SignIns) -> None:
    """Check each socket message against its page's owner, since every message names its page again."""

    def guarded(handler: Callable[..., Any]) -> Callable[[str, Any], Awaitable[Any]]:
        async def handle(socket: str, message: Any) -> Any:
            page = Client.instances.get(str(message.get("client_id"))) if isinstance(message, dict) else None
            environ = core.sio.get_environ(socket)
            if not (page and environ and owner(page) == sign_ins.current(_sign_in_of(environ).id)):
                return False
            result = handler(socket, message)
            return await result if inspect.isawaitable(result) else result

        return handle

    for name, handler in list(core.sio.handlers["/"].items()):
        if name not in ("connect", "disconnect"):
            core.sio.on(name, guarded(handler))


async def close_signed_out(sign_ins: SignIns) -> None:
    for page in list(Client.instances.values()):
        if not sign_ins.current(owner(page).id):
            # Past the page's own queue, which goes with it.
            await core.sio.emit("run_javascript", {"code": "location.reload()"}, room=page.id)
            # NiceGUI itself deletes a page that has no socket, and fails if it is already gone.
            if page.id in Client.instances and page.has_socket_connection:
                page.delete()
    for socket, transport in list(core.sio.manager.get_participants("/", None)):
        if (environ := core.sio.environ.get(transport)) and not sign_ins.current(_sign_in_of(environ).id):
            await core.sio.disconnect(socket)


def _sign_in_of(environ: dict[str, Any]) -> Pass:
    found: Pass = environ["asgi.scope"][SIGN_IN]
    return found
