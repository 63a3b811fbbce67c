"""What every `runtime` plugin does."""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, Protocol

import pytest
import pytest_asyncio

from pinard_core.contracts.support import WORDS, until
from pinard_core.plugins.protocols.runtime import Runtime
from pinard_core.system.processes import Process, family, stop

_PROGRAM = """
import json, os, signal, sys
with open(sys.argv[1] + ".part", "w") as file:
    json.dump({"pid": os.getpid(), "words": sys.argv[2:], "env": dict(os.environ)}, file)
os.rename(file.name, sys.argv[1])
signal.pause()
"""


class RuntimeDriver(Protocol):
    def plugin(self) -> Runtime:
        """A new instance for the same scratch vignoble, as after a restart."""


class Programs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.started: list[Process] = []

    async def start(self, runtime: Runtime, name: str) -> tuple[Process, Any]:
        """The process, and what it saw."""
        record, env = self.folder / name, {"PATH": os.environ["PATH"], "GIVEN": "a b;"}
        pid = await runtime.start([sys.executable, "-c", _PROGRAM, str(record), *WORDS], env, self.output)
        process = Process.find(pid)
        assert process
        self.started.append(process)
        await until(lambda: asyncio.to_thread(record.exists))
        return process, json.loads(record.read_text())

    @property
    def output(self) -> Path:
        return self.folder / "output.log"


@pytest.mark.asyncio
class RuntimeContract:
    @pytest_asyncio.fixture
    async def programs(self, driver: RuntimeDriver, tmp_path: Path) -> AsyncIterator[Programs]:
        yield (programs := Programs(tmp_path))
        await stop(family(programs.started))

    async def test_a_program_gets_its_words_and_variables_and_no_secret(
        self, driver: RuntimeDriver, programs: Programs, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        monkeypatch.setenv("SLACK_BOT_TOKEN", "dummy")
        process, saw = await programs.start(driver.plugin(), "one")
        assert (saw["pid"], saw["words"], saw["env"]["GIVEN"]) == (process.pid, WORDS, "a b;")
        assert "SLACK_BOT_TOKEN" not in saw["env"]
        assert os.getsid(process.pid) != os.getsid(0), "It would end with the daemon's terminal."

    async def test_each_program_is_named_found_after_a_restart_and_ends_alone(
        self, driver: RuntimeDriver, programs: Programs
    ) -> None:
        runtime = driver.plugin()
        (one, _), (two, _) = await programs.start(runtime, "one"), await programs.start(runtime, "two")
        for process in (one, two):
            # Two vignobles may each have a session of one name.
            await runtime.label(process.pid, "api--api-1")
        await stop([one])
        assert two.alive and not one.alive
        assert shutil.which((await driver.plugin().attach_command(two.pid, programs.output))[0])
