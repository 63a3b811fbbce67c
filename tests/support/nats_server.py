"""A real, open NATS server for tests of one component."""

import asyncio
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from pinard_core.bus.auth.access import Access
from pinard_core.bus.client import Bus
from pinard_core.bus.server.settings import version_of

OLD = "/usr/sbin/nats-server"


def program():
    """PINARD_NATS_SERVER points the whole suite at another server."""
    name = os.environ.get("PINARD_NATS_SERVER", "nats-server")
    found = shutil.which(name, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin")
    assert found, f"{name} is not a program"
    return str(Path(found).absolute())


def old_program():
    """Debian 12's server, which the first release ran on, and which cannot sync by itself."""
    if version_of(OLD).can_sync or not Path(OLD).exists():
        pytest.skip("this machine has no nats-server 2.9")
    return OLD


class NatsServer:
    def __init__(self, folder):
        self.folder = folder
        self.port = -1
        self._process = self._draining = None

    @property
    def access(self):
        return Access(url=f"nats://127.0.0.1:{self.port}")

    async def start(self):
        self._process = await asyncio.create_subprocess_exec(
            *(program(), "-js", "-a", "127.0.0.1", "-p", str(self.port), "-sd", self.folder),
            stderr=asyncio.subprocess.PIPE,
        )
        async for line in self._process.stderr:
            if b"Listening for client connections" in line:
                self.port = int(line.rsplit(b":", 1)[1])
            if b"Server is ready" in line:
                self._draining = asyncio.create_task(self._process.stderr.read())
                return
        raise AssertionError("nats-server did not start")

    async def stop(self, how=signal.SIGKILL):
        if self._process.returncode is None:
            self._process.send_signal(how)
        await self._process.wait()
        await self._draining


@pytest.fixture
async def nats_server(tmp_path):
    server = NatsServer(tmp_path / "nats")
    await server.start()
    yield server
    await server.stop()


@pytest.fixture
async def bus(nats_server):
    """A client for the vignoble `test`, with its streams made."""
    async with Bus.connect(nats_server.access, "test", "tests") as bus:
        await bus.set_up()
        yield bus
