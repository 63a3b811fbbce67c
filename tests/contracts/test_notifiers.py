import pytest

from pinard_core.contracts.notifier import NotifierContract
from pinard_core.plugins import registry
from tests.notifiers.endpoint import SECRET, a_target, endpoint  # noqa: F401

COMPOSIO = "/api/v3/tools/execute/SLACK_SEND_MESSAGE"


class OverHttp:
    def __init__(self, name, server):
        self.name, self.server = name, server

    def plugin(self):
        url = f"{self.server.url}/hook"
        env = dict.fromkeys(("WEBHOOK_URL", "SLACK_WEBHOOK_URL", "DISCORD_WEBHOOK_URL"), url)
        env |= {"WEBHOOK_SECRET": SECRET, "OPENCLAW_HOOKS_TOKEN": "dummy"}
        env |= {"APPRISE_URL": url.replace("http", "json")}
        env |= {"COMPOSIO_API_KEY": "dummy"}
        self.server.answers[COMPOSIO] = [{"text": '{"successful": true, "data": {}, "error": null}'}]
        options = {"openclaw": {"url": url}, "composio": {"url": self.server.url, "to": "#agents"}}
        return a_target(self.name, env, **options.get(self.name, {})).prepare()

    async def received(self):
        return [str(post.json) for post in self.server.posts]

    async def go_down(self):
        self.server.answers["/hook"] = self.server.answers[COMPOSIO] = [{"status": 503}]


class OnDesktop:
    def __init__(self, desktop):
        self.desktop, self.go_down = desktop, desktop.stop

    def plugin(self):
        return a_target("desktop", {}).prepare()

    async def received(self):
        return [f"{popup.title} {popup.body}" for popup in self.desktop.history]


class TestOverHttp(NotifierContract):
    @pytest.fixture(
        params=[name for name in registry.names("notifier") if name not in ("desktop", "dashboard")]
    )
    def driver(self, request, endpoint):  # noqa: F811
        return OverHttp(request.param, endpoint)


class TestDesktop(NotifierContract):
    @pytest.fixture
    def driver(self, desktop, monkeypatch):
        for name, value in desktop.env.items():
            monkeypatch.setenv(name, value)
        return OnDesktop(desktop)
