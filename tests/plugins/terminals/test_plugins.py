"""The `web` terminal and the `dashboard` notifier."""

import re
from pathlib import Path

import pytest

from pinard_core.bus import sign_in
from pinard_core.bus.sign_in import Link, Whereabouts
from pinard_core.bus.streams import LISTED_ALERTS
from pinard_core.config.plugins import NotifierSettings
from pinard_core.config.schema import Config
from pinard_core.config.servers import Dashboard
from pinard_core.config.vignoble import Vignoble
from pinard_core.contracts.notifier import NotifierContract
from pinard_core.contracts.terminal import TabContract
from pinard_core.model.errors import PinardError
from pinard_core.model.notifications import Alert
from pinard_core.plugins import registry
from pinard_core.plugins.target import Target
from pinard_notifiers.component import targets_of
from tests.support.records import NOW


@pytest.fixture
def vignoble(tmp_path, nats_server):
    vignoble = Vignoble(tmp_path / "vignoble-test")
    vars(vignoble)["env"] = {"PINARD_NATS_URL": nats_server.access.url, "BROWSER": str(tmp_path / "browser")}
    return vignoble


class InBrowser:
    def __init__(self, vignoble, bus):
        self.vignoble, self.bus, self.program = vignoble, bus, Path(vignoble.env["BROWSER"])
        self.program.write_text('#!/bin/sh\necho "$@" > "$0.opened"\n')
        self.program.chmod(0o755)

    def plugin(self):
        return registry.load("terminal", "web")(self.vignoble)

    async def opened(self):
        page = Path(self.program.with_suffix(".opened").read_text().strip().removeprefix("file://"))
        assert page.stat().st_mode & 0o077 == 0
        code = re.search(r"code=(\w+)", page.read_text())[1]
        link = await self.bus.notes.get(f"{sign_in.LINKS}.{sign_in.id_of(code)}", Link)
        return re.fullmatch("/sessions/(.+)/terminal", link.path)[1], []

    async def refuse(self):
        self.program.write_text("#!/bin/sh\nexit 3\n")


class TestWeb(TabContract):
    @pytest.fixture
    async def driver(self, vignoble, bus):
        url = "http://127.0.0.1:7470"
        await bus.notes.put(sign_in.WHEREABOUTS, Whereabouts(url=url, direct_url=url))
        return InBrowser(vignoble, bus)

    async def test_with_no_dashboard_it_says_how_to_start_one(self, vignoble, bus):
        with pytest.raises(PinardError, match="pinard dashboard"):
            await InBrowser(vignoble, bus).plugin().open("api--api-1", [])


class OnDashboard:
    def __init__(self, vignoble, bus, server):
        self.vignoble, self.bus, self.go_down = vignoble, bus, server.stop

    def plugin(self):
        return Target("dashboard", NotifierSettings(), dict, vignoble=self.vignoble).prepare()

    async def received(self):
        return [f"{alert.title} {alert.text}" async for alert, _ in self.bus.alerts()]


class TestDashboard(NotifierContract):
    @pytest.fixture
    def driver(self, vignoble, bus, nats_server):
        return OnDashboard(vignoble, bus, nats_server)


async def test_the_list_is_bounded_drops_repeats_and_outlasts_the_server(bus, nats_server):
    for n in [*range(LISTED_ALERTS + 2), LISTED_ALERTS]:
        await bus.list_alert(Alert(id=str(n), event="mr_merged", priority="info", at=NOW, title="Merged"))
    await nats_server.stop()
    await nats_server.start()
    async with bus.connect(nats_server.access, "test", "later") as later:
        assert [int(alert.id) async for alert, _ in later.alerts()] == list(range(2, LISTED_ALERTS + 2))


def test_a_dashboard_that_is_on_has_one_notifier():
    off = Config(vignes={})
    on = off.model_copy(update={"dashboard": Dashboard()})
    filtered = on.model_copy(update={"notifiers": {"list": NotifierSettings(plugin="dashboard")}})
    assert [list(targets_of(config)) for config in (off, on, filtered)] == [[], ["dashboard"], ["list"]]
