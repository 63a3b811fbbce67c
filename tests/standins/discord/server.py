"""HTTP: tokens, bodies, faults and rate limits around the routes."""

import asyncio
import copy
import functools
import json
import math

from aiohttp import web

from .records import TOKEN, Call, File, Malformed, Refused
from .routes import ROUTES, Request

PREFIX = "/api/v10"


def _json(answer, status=200, headers=None):
    # discord.py does not parse a body whose content type names a charset.
    return web.Response(
        body=json.dumps(answer).encode(), status=status, headers=headers, content_type="application/json"
    )


def _rate_limited(seconds, scope="user"):
    # Without Via, discord.py takes a 429 for a ban by Cloudflare.
    headers = {"Retry-After": str(math.ceil(seconds)), "Via": "1.1 google", "X-RateLimit-Scope": scope}
    return _json(
        {"message": "You are being rate limited.", "retry_after": seconds, "global": scope == "global"},
        429,
        headers,
    )


async def _read(request):
    if request.content_type != "multipart/form-data":
        return Request(dict(request.query), await request.json() if request.can_read_body else {}, [])
    form = await request.post()
    files = [
        File(part.filename, part.file.read()) for part in form.values() if isinstance(part, web.FileField)
    ]
    return Request(dict(request.query), json.loads(form.get("payload_json", "{}")), files)


class Server:
    def __init__(self, world, faults):
        self._world, self._faults = world, faults
        app = web.Application(client_max_size=100 * 2**20)
        app.router.add_get("/", world.gateway.serve)
        app.router.add_get("/attachments/{id}/{name}", self._download)
        for verb, paths, function in ROUTES.values():
            for path in paths:
                app.router.add_route(verb, PREFIX + path, functools.partial(self._serve, function))
        app.router.add_route("*", "/{path:.*}", self._unknown)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    async def start(self):
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._world.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def stop(self):
        self._world.gateway.drop()
        await self._runner.cleanup()

    async def _unknown(self, request):
        self._world.violations.append(f"{request.method} {request.path} is unknown to the stand-in")
        return _json({"code": 0, "message": "404: Not Found"}, 404)

    async def _download(self, request):
        if file := self._world.files.get(request.match_info["id"]):
            return web.Response(body=file.content)
        raise web.HTTPNotFound

    async def _serve(self, function, http):
        request, parts = await _read(http), dict(http.match_info)
        call = Call(function.__name__, {**parts, **request.query, "body": copy.deepcopy(request.body)})
        self._world.calls.append(call)

        def run():
            has_own_token = "token" in parts or function.__name__ == "get_gateway"
            if not has_own_token and http.headers.get("Authorization") != f"Bot {TOKEN}":
                raise Refused(401, 0, "401: Unauthorized")
            return function(self._world, request, **parts)

        try:
            if wait := self._faults.global_wait(call):
                call.error = "429"
                return _rate_limited(wait, "global")
            headers, wait = self._faults.count(call)
            response = await self._with_faults(http, call, run, wait)
            response.headers.update(headers)
            return response
        finally:
            self._world.changes.notify()

    async def _with_faults(self, http, call, run, wait):
        if seconds := wait or self._faults.retry_after(call):
            call.error = "429"
            return _rate_limited(seconds)
        if seconds := self._faults.delays.get(call.method):
            self._world.changes.notify()
            await asyncio.sleep(seconds)
        fault = self._faults.take(call)
        if fault is None:
            return self._attempt(call, run)
        if fault.after_effect:
            self._attempt(call, run)
        call.error = str(fault.status or "connection cut")
        if not fault.status:
            http.transport.abort()
        return _json({"code": fault.error or 0, "message": "A fault"}, fault.status or 500)

    def _attempt(self, call, run):
        try:
            answer = run()
        except Refused as refusal:
            call.error = str(refusal)
            if isinstance(refusal, Malformed):
                self._world.violations.append(f"{call.method}: {refusal}")
            return _json(refusal.answer, refusal.status)
        return web.Response(status=204) if answer is None else _json(answer)
