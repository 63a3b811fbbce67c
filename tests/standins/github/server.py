"""The listeners: the token, ETags, the quota, the log of requests, and faults."""

import base64
import json
import re
import time
import traceback
from hashlib import sha256
from types import SimpleNamespace

from aiohttp import web

from tests.standins.github import code_routes, graphql, item_routes, merge_routes  # noqa: F401 (they add routes)
from tests.standins.github.app import App
from tests.standins.github.project import Project, user
from tests.standins.github.routing import Call, Violation, dispatch, found
from tests.standins.gitlab import git_http, tls
from tests.standins.gitlab.records import BOT, Clock, Refusal
from tests.standins.gitlab.server import Request


class FakeGitHub:
    def __init__(self, folder, tls=False):
        self.folder, self.ca_file = folder, folder / "ca.pem" if tls else None
        self.token, self.clock = "ghp_dummy0123456789abcdef", Clock()
        self.quota, self.reset_seconds = 5000, 3600
        self.requests, self.violations, self.mentions, self._faults = [], [], [], []
        self.project, self.app = Project(self, "acme/api"), None
        # Patterns of the requests that the token has no permission for.
        self.denied = []
        # Older Enterprise servers lack "Merge a pull request asynchronously".
        self.merges_async = True

    async def __aenter__(self):
        app = web.Application(client_max_size=2**27)
        app.router.add_route("*", "/{project:.+}.git/{service:info/refs|git-.+-pack}", self._git)
        app.router.add_get("/logs/{id}", self._log)
        app.router.add_route("*", "/{rest:.*}", self._api)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        context = self.ca_file and tls.server_context(self.folder)
        for _ in range(2):
            await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=context).start()
        scheme = "https" if context else "http"
        self.url, self.storage_url = (f"{scheme}://127.0.0.1:{port}" for _, port in self._runner.addresses)
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def env(self):
        if self.app:
            return {"PINARD_GITHUB_APP_ID": self.app.id, "PINARD_GITHUB_APP_KEY": self.app.pem}
        return {"PINARD_GITHUB_TOKEN": self.token}

    @property
    def account(self):
        return f"{self.app.slug}[bot]" if self.app else BOT

    def use_app(self):
        """From now on it takes only the App's tokens."""
        self.app = App(self)
        return self.env

    def takes(self, token):
        return self.app.takes(token) if self.app else token == self.token

    def now(self):
        return self.clock.now().strftime("%Y-%m-%dT%H:%M:%SZ")

    def find_project(self, path):
        found(path == self.project.path and not self.project.hidden)
        return self.project

    def calls(self, pattern):
        return [request for request in self.requests if request.matches(pattern)]

    def before(self, pattern, action):
        """Acts once, just before such a request is served. A response that it returns is the answer."""
        self._faults.append((pattern, action))

    def fail(self, status, pattern="", headers=None, **body):
        self.before(pattern, lambda: web.json_response(body, status=status, headers=headers))

    async def _git(self, request):
        login = base64.b64decode(request.headers.get("Authorization", "").partition(" ")[2]).decode()
        token = login.partition(":")[2]
        forge = SimpleNamespace(**vars(self), find_project=self.find_project)
        forge.token = token if self.takes(token) else None
        try:
            return await git_http.serve(forge, request)
        except Refusal as refusal:
            return web.Response(status=refusal.status)

    async def _log(self, request):
        if "Authorization" in request.headers or request.rel_url.raw_query_string != "sig=a%2Bb%3D":
            self.violations.append("the storage server got a token, or a changed signature")
        lines = self.project.logs[int(request.match_info["id"])].split("\n")
        return web.Response(
            text="\ufeff" + "".join(f"2026-01-01T00:00:00.1234567Z {line}\n" for line in lines)
        )

    async def _api(self, request):
        params = dict(request.query) | (await request.json() if await request.read() else {})
        seen = Request(request.method, request.rel_url.raw_path, params, time.monotonic())
        self.requests.append(seen)
        response = None
        if fault := next((fault for fault in self._faults if seen.matches(fault[0])), None):
            self._faults.remove(fault)
            response = fault[1]()
        if not isinstance(response, web.Response):
            response = self._metered(request, seen)
        seen.status = response.status
        response.headers["Date"] = self.clock.now().strftime("%a, %d %b %Y %H:%M:%S GMT")
        return response

    def _metered(self, request, seen):
        if self.quota:
            response = self._answer(request, seen)
            self.quota -= response.status != 304
        else:
            response = web.json_response({"message": "API rate limit exceeded for user ID 1."}, status=403)
        response.headers["x-ratelimit-remaining"] = str(self.quota)
        response.headers["x-ratelimit-reset"] = str(int(self.clock.now().timestamp()) + self.reset_seconds)
        return response

    def _answer(self, request, seen):
        headers = {}
        try:
            status, body = self._route(request, seen, headers)
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                self.violations.append(f"{seen.method} {seen.path}: {refusal.body['message']}")
            return web.json_response(refusal.body, status=refusal.status)
        except Exception:
            # A client may take a 500 in its stride, which would hide the stand-in's own bug.
            self.violations.append(traceback.format_exc())
            raise
        if body is None:
            return web.Response(status=status, headers=headers)
        if seen.method == "GET":
            headers["etag"] = f'W/"{sha256(json.dumps(body).encode()).hexdigest()}"'
            if request.headers.get("If-None-Match") == headers["etag"]:
                return web.Response(status=304, headers={"etag": headers["etag"]})
        return web.json_response(body, status=status, headers=headers)

    def _route(self, request, seen, headers):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if self.app and scheme == "Bearer" and seen.matches("/api/v3/app(/|$)|/installation$"):
            return self.app.answer(seen, token)
        if scheme != "Bearer" or not self.takes(token):
            raise Refusal(401, "Bad credentials")
        if request.headers.get("X-GitHub-Api-Version") != "2022-11-28" or "User-Agent" not in request.headers:
            raise Violation("no API version, or no user agent")
        # "Troubleshooting the REST API", under "Resource not accessible". An installation is no user.
        if any(map(seen.matches, self.denied)) or (self.app and seen.matches("/api/v3/user$")):
            raise Refusal(
                403, f"Resource not accessible by {'integration' if self.app else 'personal access token'}"
            )
        if seen.matches("^POST /api/graphql$"):
            return 200, graphql.answer(self, seen.params)
        if seen.matches("^GET /api/v3/user$"):
            return 200, user(BOT)
        if seen.matches("^GET /api/v3/users/[^/]+$"):
            name = seen.path.rpartition("/")[2]
            return 200, user(name) | {"id": sum(name.encode()), "name": name.title()}
        if not (match := re.fullmatch(r"/api/v3/repos/([^/]+/[^/]+)(.*)", seen.path)):
            raise Violation("no such route")
        return dispatch(Call(self.find_project(match[1]), seen.params, headers), seen.method, match[2])
