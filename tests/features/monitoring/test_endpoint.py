import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from pydantic import ValidationError

from pinard_core.config.servers import Monitoring
from pinard_core.model.errors import PinardError
from tests.features.monitoring.scraping import answers, figures
from tests.features.webhooks.sending import free_port


@pytest.mark.parametrize(
    ("typed", "port", "bind", "logs"),
    [
        (None, None, "127.0.0.1", "text"),
        ("off", None, "127.0.0.1", "text"),
        (True, 7490, "127.0.0.1", "text"),
        ({"logs": "JSON"}, None, "127.0.0.1", "json"),
        ({"port": "9000", "bind": "localhost"}, 9000, "127.0.0.1", "text"),
        ({"bind": "[::1]"}, 7490, "::1", "text"),
    ],
)
def test_settings_as_people_type_them(typed, port, bind, logs):
    settings = Monitoring.model_validate(typed)
    assert (settings.port, settings.bind, settings.logs) == (port, bind, logs)


@pytest.mark.parametrize("typed", [{"bind": "127.0.0.1:9000"}, {"port": 0}, {"logs": "xml"}, "maybe"])
def test_wrong_settings_are_refused(typed):
    with pytest.raises(ValidationError):
        Monitoring.model_validate(typed)


@pytest.mark.long
def test_the_daemon_alone_does_not_import_the_library():
    code = "import sys, pinard_core.app.daemon.process; print('prometheus_client' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


async def test_metrics_follow_the_work_and_health_fails_with_the_bus(site):
    port = free_port()
    await site.up(monitoring={"port": port})
    assert json.loads(await answers(port, "/health", 200))["status"] == "ok"
    daemon = psutil.Process(site.pid("daemon"))
    assert [c.laddr for c in daemon.net_connections() if c.status == "LISTEN"] == [("127.0.0.1", port)]

    id = await site.spawn("!commit a.txt hello")
    with pytest.raises(PinardError):
        await site.spawn("anything", vigne="unheard-of")
    await site.ask("needs_approval")
    await site.session(id, state="idle")
    seen = await figures(port)
    assert seen["pinard_sessions", "idle"] == seen["pinard_open_asks", "needs_approval"] == 1
    assert seen["pinard_commands_total", "done", "spawn"] == 1
    assert seen["pinard_command_seconds_count",] == 2
    assert seen["pinard_daemon_tasks",] > 10
    assert seen["pinard_daemon_open_fds",] == pytest.approx(daemon.num_fds(), abs=10)
    assert seen["pinard_daemon_memory_bytes",] == pytest.approx(daemon.memory_info().rss, rel=0.2)
    assert not [key for key in seen if {id, "api", "unheard-of", "tester"} & set(key)]

    os.kill(site.pid("bus"), signal.SIGSTOP)
    assert "The bus" in json.loads(await answers(port, "/health", 503))["failures"]["bus"]
    assert (await figures(port))["pinard_healthy", "bus"] == 0
    os.kill(site.pid("bus"), signal.SIGCONT)
    await answers(port, "/health", 200)

    (site.root / "vignes.yaml").write_text("vignes: [")
    assert json.loads(await answers(port, "/health", 200, "vignes.yaml"))["status"] == "degraded"
    site.configure(monitoring=False)
    await answers(port, "/health", 0)
