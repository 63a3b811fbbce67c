"""What every request meets before NiceGUI does. Its checks, in order: host, origin, sign-in.

Browsers send a cookie to every port of a host, so the cookie alone gets only NiceGUI's own files. All else
also needs the sign-in's key, which is in the browser's storage for this one origin. A navigation cannot
carry the key, so it is answered with a loader that asks again.
"""

import re
from collections.abc import Callable, Mapping
from urllib.parse import parse_qs

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pinard_bot.web.access import plain_pages, sockets
from pinard_bot.web.access.plain_pages import KEY_HEADER, refused
from pinard_bot.web.access.sign_ins import SignIns, cookie_of
from pinard_core.bus.sign_in import SIGN_IN_LIFE, SIGN_IN_PATH, Pass, Whereabouts, id_of
from pinard_core.model.errors import Unavailable
from pinard_core.model.limits import KB

# On any port, for SSH tunnels. No other site's DNS can claim these names.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?")
SIGN_OUT_PATH = "/sign-out"
# Scripts, styles and fonts, as NiceGUI ships them. Their elements cannot send the key.
_LIBRARY = re.compile(r"/favicon\.ico|/_nicegui/[^/]+/(static|libraries|components|resources|esm)/.+")


def objection(where: Whereabouts, headers: Mapping[str, str], *, reads_only: bool) -> str:
    """Why it is refused, if it is. A socket, or a POST, does more than read."""
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    named = {url.partition("://")[2]: url for url in (where.direct_url, where.url)}
    if host not in named and not _LOOPBACK.fullmatch(host):
        return "The dashboard does not answer to that name. An admin can set dashboard.url in vignes.yaml."
    if origin is None:
        # Browsers name no origin for an image or a script, but do say whether another site wants it.
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        fine = reads_only and not (foreign and headers.get("sec-fetch-dest") != "document")
    else:
        # A proxy may put its own way to us in Host.
        fine = origin in (where.url, named.get(host, f"http://{host}"))
    return "" if fine else "The request did not come from the dashboard's own pages."


# For every answer.
HEADERS = {
    # NiceGUI starts from inline scripts, and Vue compiles its templates in the browser.
    "content-security-policy": "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    # Not `no-referrer`, with which a form's origin is sent as "null".
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
}


class Auth:
    def __init__(
        self,
        inside: ASGIApp,
        exists: Callable[[Scope], bool],
        sign_ins: SignIns,
        where: Whereabouts,
        vignoble: str,
    ) -> None:
        self._inside = inside
        self._exists = exists
        self._sign_ins = sign_ins
        self._where = where
        # Cookies know no ports, so each vignoble on a machine needs a name of its own.
        self._cookie = f"pinard-{vignoble}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._inside(scope, receive, send)
        # NiceGUI would put this before the address of each of its scripts.
        scope["headers"] = [header for header in scope["headers"] if header[0] != b"x-forwarded-prefix"]
        asking = HTTPConnection(scope)
        reason = objection(self._where, asking.headers, reads_only=scope.get("method") in ("GET", "HEAD"))
        sign_in = self._sign_ins.current(id_of(asking.cookies.get(self._cookie, "")))
        scope[sockets.SIGN_IN] = sign_in
        if scope["type"] == "websocket":
            if reason or not sign_in or not sockets.may_open(asking, sign_in):
                return await send({"type": "websocket.close"})
            return await self._inside(scope, receive, send)
        try:
            answer = refused(403, reason) if reason else await self._route(Request(scope, receive), sign_in)
        except Unavailable:
            answer = refused(503, "Pinard's bus is down. Try again soon.")
        return await answer(scope, receive, _with_headers(send))

    async def _route(self, request: Request, sign_in: Pass | None) -> ASGIApp:
        path = request.scope["path"]
        if path == SIGN_IN_PATH and request.method == "POST":
            if not 0 < int(request.headers.get("content-length", 0)) <= KB:
                return refused(413, "A sign-in is at most 1 KB.")
            form = parse_qs((await request.body()).decode(errors="replace"))
            return await self._enter(request, form.get("code", [""])[0], sign_in)
        if path == SIGN_IN_PATH and request.method == "GET":
            code = request.query_params.get("code")
            return await self._enter(request, code, sign_in) if code else plain_pages.signing_in()
        if not sign_in:
            return plain_pages.sign_in_first()
        if path.startswith(sockets.PATH):
            # A polled connection goes to whoever names its id, so only WebSockets are served.
            return refused(403, "The dashboard needs a WebSocket. A proxy must pass those on.")
        # For `/asks/`, FastAPI's own redirect would name the wrong scheme behind a TLS proxy.
        request.scope["path"] = path.rstrip("/") or "/"
        if id_of(cookie_of(request.headers.get(KEY_HEADER, ""))) != sign_in.id:
            return self._without_key(request)
        if path == SIGN_OUT_PATH and request.method == "POST":
            await self._sign_ins.sign_out(sign_in)
            answer = Response(status_code=204)
            answer.delete_cookie(self._cookie)
            return answer
        return self._inside

    def _without_key(self, request: Request) -> ASGIApp:
        if request.method != "GET":
            return plain_pages.sign_in_first()
        if _LIBRARY.fullmatch(request.scope["path"]):
            return self._inside
        if "nicegui-check" in request.headers:
            # A page whose socket failed asks this. A refusal would have it reload, and fail, without end.
            return Response(status_code=204)
        if "text/html" not in request.headers.get("accept", ""):
            return plain_pages.sign_in_first()
        return plain_pages.loader(self._cookie) if self._exists(request.scope) else plain_pages.not_found()

    async def _enter(self, request: Request, code: str, sign_in: Pass | None) -> Response:
        if not (entered := await self._sign_ins.redeem(code)):
            return RedirectResponse("/", 303) if sign_in else plain_pages.spent_link()
        key, link = entered
        answer = plain_pages.signed_in(self._cookie, key, "/" + link.path.lstrip("/"))
        answer.set_cookie(
            self._cookie,
            cookie_of(key),
            max_age=int(SIGN_IN_LIFE.total_seconds()),
            secure=request.headers.get("origin", "").startswith("https:"),
            httponly=True,
            # With `strict`, a link from chat would open signed out. No GET changes anything.
            samesite="lax",
        )
        return answer


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.update(HEADERS)
            headers.setdefault("cache-control", "no-store")
        await send(message)

    return sending
