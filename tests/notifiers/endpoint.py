"""A real HTTP server that keeps what it is sent, and answers as it is told."""

import asyncio
import json
from typing import NamedTuple

import pytest
from aiohttp import web

from pinard_core.config.plugins import NotifierSettings
from pinard_core.model.notifications import Alert
from pinard_core.model.record import utc_now
from pinard_core.plugins.target import Target
from tests.support.site import eventually

SECRET = "whsec_" + "cGluYXJkIHRlc3Qga2V5LCBub3QgYSByZWFsIG9uZSE="


class Post(NamedTuple):
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Endpoint:
    def __init__(self):
        self.url = ""
        self.posts = []
        # By path. The last one is repeated; None never answers.
        self.answers = {}
        self.closing = asyncio.Event()

    async def handle(self, request):
        assert request.content_type == "application/json"
        self.posts.append(Post(request.path, dict(request.query), request.headers, await request.read()))
        answers = self.answers.get(request.path, [{}])
        if (answer := answers.pop(0) if len(answers) > 1 else answers[0]) is None:
            await self.closing.wait()
        return web.Response(**answer or {})

    def alerts(self, path):
        return [post.json["data"] | {"event": post.json["type"]} for post in self.posts if post.path == path]

    def titles(self, path):
        return [alert["title"] for alert in self.alerts(path)]

    async def got(self, path, title):
        await eventually(lambda: title in self.titles(path), f"{path} got {title}")
        return self.titles(path)


@pytest.fixture
async def endpoint():
    endpoint, app = Endpoint(), web.Application()
    app.router.add_post("/{path:.*}", endpoint.handle)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    endpoint.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield endpoint
    endpoint.closing.set()
    await runner.cleanup()


def an_alert(**changes):
    alert = Alert(id="a1", event="permission", priority="action", at=utc_now(), title="Run it?", vigne="api")
    return alert.but(**changes)


def a_target(plugin, env, **options):
    return Target(plugin, NotifierSettings(**options), lambda: env)
