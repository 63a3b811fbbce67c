"""The supervisor in process, on a real bus, with small programs as its components."""

import asyncio
import os
import signal
import sys

import pytest

from pinard_core.model.errors import ConfigError, Refused
from pinard_core.supervisor import components, output, pids, restart_loop, run
from pinard_core.supervisor.components import Component
from pinard_core.supervisor.run import supervised
from pinard_core.system.processes import Process
from tests.support.configured_nats import a_vignoble

SERVE = "os.write(int(os.environ['PINARD_READY_FD']), b'ready\\n'); signal.pause()"


def program(name, code):
    return Component(name, [sys.executable, "-I", "-S", "-c", f"import os, signal, sys\n{code}"])


class Said(list):
    def __init__(self):
        self._more = asyncio.Event()

    def __call__(self, line):
        self.append(line)
        self._more.set()

    async def until(self, text, times=1):
        async with asyncio.timeout(30):
            while sum(text in line for line in self) < times:
                self._more.clear()
                await self._more.wait()


@pytest.fixture
def vignoble(tmp_path, monkeypatch):
    monkeypatch.setattr(components, "daemon", lambda _: program("daemon", SERVE))
    return a_vignoble(tmp_path, name="already", SLACK_BOT_TOKEN="a-secret-value")


@pytest.fixture
def said():
    return Said()


async def test_it_runs_everything_and_then_stops_it(vignoble, said):
    async with supervised(vignoble, said, extras=[program("bot", SERVE)]):
        alive = pids.alive(vignoble)
        assert alive.keys() == {"up", "bus", "daemon", "bot"}
        assert ["ready" in line for line in said] == [False] * (len(said) - 1) + [True]
    assert [name for name, process in alive.items() if process.alive] == ["up"]
    assert pids.running(vignoble) == {}


async def test_a_second_one_is_refused_and_disturbs_nothing(vignoble, said):
    async with supervised(vignoble, said, extras=[]):
        before = pids.running(vignoble)
        with pytest.raises(Refused, match=f"process {os.getpid()}"):
            async with supervised(vignoble, said, extras=[]):
                pass
        assert pids.running(vignoble) == before


async def test_what_dies_comes_back(vignoble, said):
    async with supervised(vignoble, said, extras=[]):
        for times in (1, 2):
            first = pids.running(vignoble)["daemon"]
            os.kill(first, signal.SIGKILL)
            await said.until("The daemon is back", times)
            assert pids.running(vignoble)["daemon"] != first


async def test_a_bad_token_is_shown_and_holds_up_nothing(vignoble, said):
    code = "print('noise'); sys.stderr.write('Slack already revoked a-secret-value: not ready'); sys.exit(2)"
    async with supervised(vignoble, said, extras=[program("bot", code)]):
        assert "bot" not in pids.running(vignoble)
    *earlier, greeting = said
    assert "The bot cannot run" in earlier[-1]
    assert "Slack revoked [redacted]" in earlier[-1]
    assert not any("ready" in line for line in earlier)
    assert "The bot is not serving" in greeting
    assert (vignoble.logs / "bot.log").read_text() == "noise\nSlack already revoked [redacted]: not ready\n"


async def test_a_component_that_hangs_is_named_and_then_forced_to_stop(vignoble, said, monkeypatch):
    monkeypatch.setattr(run, "_EXPLAIN_SECONDS", 0.3)
    monkeypatch.setattr(run, "_PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(restart_loop, "GRACE_SECONDS", 0.1)
    stubborn = program("bot", "signal.signal(signal.SIGTERM, signal.SIG_IGN); signal.pause()")
    async with supervised(vignoble, said, extras=[stubborn]):
        bot = pids.alive(vignoble)["bot"]
        assert any("Still waiting for the bot" in line for line in said)
    assert not bot.alive


async def test_a_grandchild_outlives_it_and_holds_nothing_up(vignoble, said):
    code = f"""
if not (pid := os.fork()):
    signal.pause()
open('grandchild', 'w').write(str(pid))
{SERVE}"""
    async with supervised(vignoble, said, extras=[program("bot", code)]):
        grandchild = Process.find(int((vignoble.root / "grandchild").read_text()))
    try:
        async with supervised(vignoble, said, extras=[]):
            assert grandchild.alive
    finally:
        grandchild.signal(signal.SIGKILL)


async def test_logs_are_bounded(vignoble, said, monkeypatch):
    monkeypatch.setattr(output, "LOG_BYTES", 200_000)
    code = f"print('x' * 1_000_000, flush=True); print('the end', flush=True); {SERVE}"
    async with supervised(vignoble, said, extras=[program("bot", code)]):
        pass
    sizes = [file.stat().st_size for file in vignoble.logs.glob("bot.log*")]
    assert len(sizes) == 2
    assert max(sizes) <= 200_000
    assert (vignoble.logs / "bot.log").read_text().endswith("the end\n")


async def test_someone_elses_server_means_no_bus_and_a_warning(vignoble, said, nats_server):
    vignoble.env["PINARD_NATS_URL"] = nats_server.access.url
    async with supervised(vignoble, said, extras=[]):
        assert pids.running(vignoble).keys() == {"up", "daemon"}
    assert any("Workers share" in line for line in said)


async def test_a_missing_server_says_how_to_get_one(vignoble, said, monkeypatch):
    monkeypatch.setattr("pinard_core.bus.server.settings._USUAL_FOLDERS", ())
    for env, hint in [
        ({"PATH": "", "PINARD_NATS_SERVER": ""}, "apt install"),
        ({"PINARD_NATS_SERVER": "x"}, "names x"),
    ]:
        vignoble.env.update(env)
        with pytest.raises(ConfigError, match=hint):
            async with supervised(vignoble, said, extras=[]):
                pass


def test_a_reused_pid_is_not_running(vignoble):
    pids.record(vignoble, "daemon", os.getpid())
    assert pids.running(vignoble) == {"daemon": os.getpid()}
    (vignoble.state / "pids/daemon.json").write_text(f'{{"pid": {os.getpid()}, "started": -1}}')
    assert pids.running(vignoble) == {}


def test_restarts_come_at_once_then_slower_and_slowly_for_bad_settings():
    assert [restart_loop.pause(1, failures) for failures in (0, 1, 2, 3, 10_000)] == [0, 0.1, 0.2, 0.4, 5]
    assert restart_loop.pause(2, 0) == 30
