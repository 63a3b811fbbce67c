"""The listener: the token, the log of requests, and faults."""

import re
import time
import traceback
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

from aiohttp import web

from tests.standins.gitlab import (  # noqa: F401 (they add routes)
    git_http,
    git_lfs,
    graphql,
    item_routes,
    project_routes,
    tls,
)
from tests.standins.gitlab.project import Project
from tests.standins.gitlab.records import BOT, Clock, Refusal, next_id
from tests.standins.gitlab.routing import Violation, dispatch, found


@dataclass
class Request:
    method: str
    path: str
    params: dict
    at: float
    # None until it is answered, and for a lost reply.
    status: int | None = None

    def matches(self, pattern):
        return re.search(pattern, f"{self.method} {self.path}")


@dataclass
class Fault:
    pattern: str
    times: int | None
    status: int | None = None
    retry_after: int | None = None
    action: object = None
    hits: int = 0

    def clear(self):
        self.times = 0

    def response(self):
        if self.status == 429:
            headers = {} if self.retry_after is None else {"Retry-After": str(self.retry_after)}
            return web.Response(status=429, text="Retry later\n", headers=headers)
        words = f"{self.status} {HTTPStatus(self.status).phrase}"
        if self.status > 500:
            return web.Response(status=self.status, text=f"<h1>{words}</h1>", content_type="text/html")
        return web.json_response({"message": words}, status=self.status)


class FakeGitLab:
    def __init__(self, folder, tls=False):
        self.folder, self.ca_file = folder, folder / "ca.pem" if tls else None
        self.token, self.url, self.clock = "glpat-dummy-0123456789abcdef", "", Clock()
        self.users, self.projects, self._faults = {}, {}, []
        self.requests, self.violations, self.quick_actions, self.mentions = [], [], [], []
        self.user(BOT)
        self.project = self.add_project("acme/api")

    async def __aenter__(self):
        app = web.Application(client_max_size=2**27)
        app.router.add_route("*", "/{project:.+}.git/{service:info/refs|git-.+-pack}", self._git)
        app.router.add_route("*", "/{project:.+}.git/info/lfs/{rest:.+}", partial(git_lfs.serve, self))
        app.router.add_route("*", "/{rest:.*}", self._api)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        context = self.ca_file and tls.server_context(self.folder)
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=context).start()
        self.url = f"{'https' if context else 'http'}://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def env(self):
        return {"PINARD_GITLAB_TOKEN": self.token}

    def user(self, name):
        """The user's id."""
        return self.users.setdefault(name, next_id())

    def add_project(self, path):
        self.projects[path] = Project(self, path)
        return self.projects[path]

    def find_project(self, key):
        fitting = (p for p in self.projects.values() if key in (p.path, str(p.id)) and not p.hidden)
        return found(next(fitting, None), "Project")

    def calls(self, pattern):
        return [request for request in self.requests if request.matches(pattern)]

    def fail(self, status, pattern="", times=1, retry_after=None):
        return self._add(Fault(pattern, times, status, retry_after))

    def lose_reply(self, pattern, times=1):
        """The request takes effect, and then its connection is cut."""
        return self._add(Fault(pattern, times))

    def before(self, pattern, action):
        return self._add(Fault(pattern, 1, action=action))

    def _add(self, fault):
        self._faults.append(fault)
        return fault

    async def _git(self, request):
        try:
            return await git_http.serve(self, request)
        except Refusal as refusal:
            return web.Response(status=refusal.status)

    async def _api(self, request):
        path = request.rel_url.raw_path.removeprefix("/api/v4")
        seen = Request(request.method, path, await _params(request), time.monotonic())
        self.requests.append(seen)
        pending = (
            f for f in self._faults if (f.times is None or f.hits < f.times) and seen.matches(f.pattern)
        )
        if fault := next(pending, None):
            fault.hits += 1
            if fault.action:
                fault.action()
                fault = None
        response = fault.response() if fault and fault.status else self._answer(request, seen)
        if fault and not fault.status:
            request.transport.abort()
        else:
            seen.status = response.status
        if response.content_type == "application/json":
            # GitLab names no charset.
            response.charset = None
        response.headers["Date"] = self.clock.now().strftime("%a, %d %b %Y %H:%M:%S GMT")
        return response

    def _answer(self, request, seen):
        try:
            if not request.path.startswith(("/api/v4/", "/api/graphql")):
                raise Violation("404 Not Found", 404)
            if request.headers.get("PRIVATE-TOKEN") != self.token:
                raise Refusal(401, "401 Unauthorized")
            answer = dispatch(self, request, seen.path, seen.params)
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                self.violations.append(f"{seen.method} {seen.path}: {refusal.body['error']}")
            return web.json_response(refusal.body, status=refusal.status)
        except Exception:
            # A client may take a 500 in its stride, which would hide the stand-in's own bug.
            self.violations.append(traceback.format_exc())
            raise
        if isinstance(answer, web.Response):
            return answer
        return web.json_response(answer, status=201 if request.method == "POST" else 200)


async def _params(request):
    """As in Rails, a repeated name is a list only if it ends in []."""
    params = {}
    for name, value in [*request.query.items(), *(await request.post()).items()]:
        if name.endswith("[]"):
            params.setdefault(name[:-2], []).append(value)
        else:
            params[name] = value
    if request.content_type == "application/json" and await request.read():
        params |= await request.json()
    return params
