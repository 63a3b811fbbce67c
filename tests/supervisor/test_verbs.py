"""`up`, `down` and `logs` as people run them, with the real bus and daemon."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from pinard_core.bus.credentials import connect
from pinard_core.bus.server.settings import OwnServer
from pinard_core.bus.view import View
from pinard_core.client.public import PUBLIC
from pinard_core.model.sessions import Session, State
from pinard_core.supervisor import pids, stopping
from pinard_core.system import processes
from pinard_core.system.service import retry_forever
from tests.standins import puppet
from tests.support.configured_nats import a_vignoble

pytestmark = pytest.mark.long


class Terminal:
    def __init__(self, vignoble):
        self.vignoble = vignoble
        self.started = []

    async def start(self, *words):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "pinard_core", *words),
            cwd=self.vignoble.root,
            env={"PATH": os.environ["PATH"], "HOME": str(self.vignoble.root.parent)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.started.append(process)
        return process

    async def run(self, *words):
        process = await self.start(*words)
        text = await process.stdout.read()
        return await process.wait(), text.decode()

    async def up(self):
        process = await self.start("up")
        await read_until(process, "ready")
        return process


async def read_until(process, text):
    said = ""
    async with asyncio.timeout(60):
        while text not in said:
            line = await process.stdout.readline()
            said += line.decode()
            assert line and "The daemon exited with status 1" not in said, said
    return said


@pytest.fixture
def vignoble(tmp_path):
    return a_vignoble(tmp_path)


@pytest.fixture
async def terminal(vignoble):
    terminal = Terminal(vignoble)
    yield terminal
    for process in terminal.started:
        if process.returncode is None:
            process.terminate()
        await process.wait()
    await stopping.down(vignoble)


async def served(vignoble):
    async def look():
        async with connect(vignoble, "local") as bus:
            return (await View.load(bus, *PUBLIC)).directory.max_workers

    return await asyncio.wait_for(retry_forever(look), 30) == 8


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
async def test_up_serves_until_it_is_signalled(terminal, vignoble, how):
    up = await terminal.up()
    alive = pids.alive(vignoble)
    assert alive.keys() == {"up", "bus", "daemon"}
    assert await served(vignoble)
    up.send_signal(how)
    assert await up.wait() == 0
    assert not any(process.alive for process in alive.values())


async def test_a_killed_bus_comes_back_on_its_port_and_down_ends_it_all(terminal, vignoble):
    up = await terminal.up()
    before, port = pids.alive(vignoble), OwnServer(vignoble).settings().port
    before["bus"].signal(signal.SIGKILL)
    await before["bus"].exited()
    assert await served(vignoble)
    after = pids.alive(vignoble)
    assert (OwnServer(vignoble).settings().port, after["daemon"]) == (port, before["daemon"])
    assert await terminal.run("down") == (0, "Pinard is down.\n")
    assert not any(process.alive for process in after.values())
    assert await up.wait() == 0


async def test_up_and_down_stop_what_a_killed_supervisor_left(terminal, vignoble):
    left = []
    for _ in range(2):
        up = await terminal.up()
        assert not any(process.alive for process in left)
        up.kill()
        await up.wait()
        left = pids.alive(vignoble).values()
        assert left
    assert (await terminal.run("down"))[0] == 0
    assert not any(process.alive for process in left)


async def test_a_worker_outlives_up_but_not_down(terminal, vignoble, tmp_path):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-qb", "main", tmp_path / "api"], check=True)
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], cwd=tmp_path / "api", check=True)
    agents = {"puppet": {"command": puppet.command(log=tmp_path / "puppet.log")}}
    config = {"agent": "puppet", "agents": agents, "vignes": {"api": {"path": str(tmp_path / "api")}}}
    vignoble.config_file.write_text(json.dumps(config))
    up = await terminal.up()
    status, text = await terminal.run("spawn", "api", "hello")
    assert status == 0, text
    async with connect(vignoble, "local") as bus, View.follow(bus, *PUBLIC) as view:
        (session,) = await view.until(
            lambda: [s for s in view.live(Session).values() if s.state is State.IDLE], 60
        )
    worker = processes.Process.find(session.worker_pid)

    up.terminate()
    # Its output ends, and the next one gets the lock, though the worker's tmux server runs on.
    await asyncio.wait_for(up.communicate(), 30)
    await terminal.up()
    assert worker.alive
    assert (await terminal.run("down"))[0] == 0
    assert not worker.alive


async def test_a_port_taken_while_the_bus_is_down_moves_everything(terminal, vignoble):
    up = await terminal.up()
    before, port = pids.alive(vignoble), OwnServer(vignoble).settings().port
    before["up"].signal(signal.SIGSTOP)
    try:
        await processes.stop([before["bus"]])
        squatter = socket.create_server(("127.0.0.1", port))
    finally:
        before["up"].signal(signal.SIGCONT)
    with squatter:
        assert f"taken port {port}" in await read_until(up, "The daemon is back")
        assert await served(vignoble)


async def test_a_wrong_file_stops_up_before_it_starts_anything(terminal, vignoble):
    vignoble.config_file.write_text("vignes: {}\nmax_wokers: 2\n")
    status, text = await terminal.run("up")
    assert (status, "max_workers" in text, vignoble.state.exists()) == (2, True, False)


async def test_logs_shows_components_and_sessions_and_follows(terminal, vignoble):
    daemon, worker = vignoble.logs / "daemon.log", vignoble.state / "workers/api--api-3f9c2a/worker.log"
    for file, text in [(daemon, "one\ntwo\n"), (worker, "hello\n")]:
        file.parent.mkdir(parents=True)
        file.write_text(text)
    assert await terminal.run("logs", "-n", "1") == (0, "two\n")
    assert await terminal.run("logs", "3f9c") == (0, "hello\n")
    status, text = await terminal.run("logs", "deamon")
    assert (status, "Did you mean 'daemon'" in text) == (2, True)

    following = await terminal.start("logs", "daemon", "-f")
    await read_until(following, "two")
    daemon.rename(daemon.with_suffix(".log.1"))
    daemon.write_text("three\n")
    assert "two" not in (await read_until(following, "three\n")).splitlines()
