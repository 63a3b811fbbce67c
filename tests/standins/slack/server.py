"""The HTTP side: decoding requests, recording them and applying faults."""

import asyncio
import copy

from aiohttp import web

from .methods import METHODS
from .records import BOT_TOKEN, Call, Malformed, Refused

SIGN_IN_PAGE = "<!DOCTYPE html><html><head><title>Slack</title></head><body>Sign in to Team</body></html>"


def _bearer(request):
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def _rate_limited(seconds):
    return web.json_response(
        {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": str(seconds)}
    )


def _failure(request, fault):
    if fault.status == 429:
        return _rate_limited(fault.retry_after)
    if fault.error:
        return web.json_response({"ok": False, "error": fault.error}, status=fault.status or 200)
    if fault.status is None and request.transport:
        request.transport.abort()
    return web.Response(status=fault.status or 500, text="Server error")


class Server:
    def __init__(self, workspace, faults, responders):
        self._workspace = workspace
        self._faults = faults
        self._responders = responders
        app = web.Application(client_max_size=2**30)
        app.add_routes(
            [
                web.get("/api/{method}", self._api),
                web.post("/api/{method}", self._api),
                web.get("/link", workspace.sockets.serve),
                web.post("/respond/{id}", self._respond),
                web.post("/upload/{id}", self._upload),
                web.get("/files-pri/{id}", self._download),
            ]
        )
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    async def start(self):
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._workspace.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def stop(self):
        self._workspace.sockets.drop()
        await self._runner.cleanup()

    async def _api(self, request):
        name = request.match_info["method"]
        method = METHODS.get(name)
        form = await request.post()
        args = {**request.query, **form}
        if (
            method
            and method.takes_json
            and request.content_type == "application/json"
            and await request.read()
        ):
            args |= await request.json()
        # Slack reads a token from the header or a form, never from the query or JSON.
        token = _bearer(request) or form.get("token")
        args = {key: value for key, value in args.items() if key != "token" and value is not None}

        def run():
            if method is None:
                raise Malformed("unknown_method", "unknown to the stand-in")
            answer = method(self._workspace, token, copy.deepcopy(args))
            return web.json_response(
                answer, headers={"x-oauth-scopes": ",".join(sorted(self._workspace.scopes))}
            )

        return await self._serve(request, Call(name, args), run)

    async def _respond(self, request):
        body = await request.json()

        def run():
            responder = self._responders.get(request.match_info["id"])
            if responder is None:
                raise Malformed("invalid_token", "Slack never gave this response_url")
            responder.use_url(self._workspace, copy.deepcopy(body))
            return web.json_response({"ok": True})

        return await self._serve(request, Call("response_url", body), run, refusal_status=404)

    async def _upload(self, request):
        file, content = self._file(request), await request.read()

        def run():
            file.content = content
            return web.Response(text=f"OK - {len(content)}")

        return await self._serve(request, Call("upload", {"file": file.name}), run)

    async def _download(self, request):
        file = self._file(request)

        def run():
            if _bearer(request) != BOT_TOKEN or "files:read" not in self._workspace.scopes:
                return web.Response(text=SIGN_IN_PAGE, content_type="text/html")
            return web.Response(body=file.content, content_type=file.wire()["mimetype"])

        return await self._serve(request, Call("download", {"file": file.name}), run)

    def _file(self, request):
        if request.match_info["id"] not in self._workspace.files:
            raise web.HTTPNotFound
        return self._workspace.files[request.match_info["id"]]

    async def _serve(self, request, call, run, refusal_status=200):
        self._workspace.calls.append(call)
        try:
            if wait := self._faults.retry_after(call):
                call.error = "ratelimited"
                return _rate_limited(wait)
            if seconds := self._faults.delays.get(call.method):
                self._workspace.changes.notify()
                await asyncio.sleep(seconds)
            fault = self._faults.take(call)
            if fault is None:
                return self._attempt(call, run, refusal_status)
            if fault.after_effect:
                self._attempt(call, run, refusal_status)
            call.error = fault.error or str(fault.status or "connection cut")
            return _failure(request, fault)
        finally:
            self._workspace.changes.notify()

    def _attempt(self, call, run, refusal_status):
        try:
            return run()
        except Refused as refusal:
            call.error = refusal.answer["error"]
            if isinstance(refusal, Malformed):
                self._workspace.violations.append(f"{call.method}: {refusal}")
            return web.json_response(refusal.answer, status=refusal_status)
