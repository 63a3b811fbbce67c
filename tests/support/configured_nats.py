"""A real NATS server with a configuration of the test's choosing, and a vignoble to reach it from."""

import asyncio
import os
import signal

from pinard_core.bus.server import settings
from pinard_core.config.vignoble import Vignoble
from tests.support.nats_server import program

free_port = settings._free_port


def a_vignoble(tmp_path, name="test", **env):
    """It sees these variables and how to find programs, and no other."""
    vignoble = Vignoble(tmp_path / name)
    vignoble.root.mkdir()
    vignoble.config_file.write_text("vignes: {}\n")
    vars(vignoble)["env"] = {"PATH": os.environ["PATH"], "PINARD_NATS_SERVER": program()} | env
    return vignoble


class ConfiguredNats:
    def __init__(self, command):
        self._command = command

    @classmethod
    def from_text(cls, folder, configuration):
        (folder / "nats.conf").write_text(configuration)
        return cls([program(), "-c", folder / "nats.conf", "-sd", folder / "nats"])

    async def start(self):
        self._process = await asyncio.create_subprocess_exec(*self._command, stderr=asyncio.subprocess.PIPE)
        said = b""
        async for line in self._process.stderr:
            said += line
            if b"Server is ready" in line:
                self._draining = asyncio.create_task(self._process.stderr.read())
                return
        raise AssertionError(said.decode())

    async def stop(self, how=signal.SIGKILL):
        if self._process.returncode is None:
            self._process.send_signal(how)
        await self._process.wait()
        await self._draining

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *error):
        await self.stop()
