"""A real worker process on a real bus and repository, with the test in the daemon's place."""

import asyncio
import itertools
import os
import subprocess
import sys

import pytest

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.schema import AgentSettings, Vigne
from pinard_core.model.messages import Btw, Control, InboxMessage, Interrupt, Reply
from pinard_core.system.processes import MARKER, stop_family
from pinard_core.system.service import retry_forever
from pinard_core.worker.session.assignment import Assignment, Job
from tests.standins import puppet
from tests.support.records import a_session

SECONDS = 30


class Rig:
    def __init__(self, folder, bus, access):
        self.root = folder
        self.bus = bus
        self.access = access
        self.workspace = folder / "workspace"
        self.folder = folder / "session"
        self.log = folder / "puppet.log"
        self.pane = folder / "pane.txt"
        self.env = {"PATH": os.defpath, "HOME": str(folder), "TMPDIR": str(folder), "LANG": "C.UTF-8"}
        self.session = a_session(workspace=str(self.workspace))
        self.events = []
        self.process = None
        self._ids = itertools.count(1)
        self._read = 0
        self.workspace.mkdir()
        self.git("init", "-qb", "main")
        self.git("commit", "-q", "--allow-empty", "-m", "Start")
        self.git("checkout", "-qb", self.session.branch)

    def git(self, *args):
        argv = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *map(str, args)]
        return subprocess.check_output(argv, cwd=self.workspace, env=self.env, text=True).strip()

    async def start(self, *, vigne=None, profile=None, secrets=(), stdin=subprocess.DEVNULL, **flags):
        self.session = self.session.but(launch=self.session.launch + 1)
        settings = Vigne(path=self.workspace, **vigne or {})
        assignment = Assignment(
            job=Job(session=self.session, vigne=settings, agent=AgentSettings(), access=self.access),
            folder=self.folder,
            profile=AgentProfile(
                **{"name": "puppet", "command": puppet.command(log=self.log, **flags)} | (profile or {})
            ),
            agent_env=self.env | {MARKER: str(self.root)},
            git_env=self.env,
            secrets=secrets,
        )
        os.mkfifo(fifo := self.root / f"fifo{self.session.launch}")
        with self.pane.open("ab") as pane:
            self.process = await asyncio.create_subprocess_exec(
                sys.executable, "-m", "pinard_core.worker", fifo, stdin=stdin, stdout=pane, env=self.env
            )
        await asyncio.to_thread(fifo.write_bytes, assignment.encode())

    async def kill(self):
        """As a host does before the next launch."""
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()
        await stop_family(marker=str(self.root), grace=0)

    async def _store(self, channel, data):
        subject = self.bus.subjects.agent(self.session.address, channel)
        await retry_forever(lambda: self.bus.connection.store(subject, data))

    async def send(self, text, **fields):
        """It gives the bus no id, so only the worker can drop a repeat."""
        message = InboxMessage(**{"id": f"m{next(self._ids)}", "message": text} | fields)
        await self._store("inbox", message.encode())
        return message.id

    async def control(self, action, **fields):
        control = Control(**{"action": action, "launch": self.session.launch} | fields)
        await self._store("control", control.encode())

    async def _request(self, channel, record):
        subject = self.bus.subjects.agent(self.session.address, channel)
        answer = await self.bus.connection.request(subject, record.encode(), SECONDS)
        return Reply.model_validate_json(answer.data)

    async def btw(self, question, **fields):
        return await self._request("btw", Btw(message=question, **fields))

    async def interrupt(self):
        return await self._request("interrupt", Interrupt())

    async def collect(self):
        async for happening in self.bus.events(self.session.address):
            self.events.append(happening.event)

    async def until(self, condition):
        try:
            async with asyncio.timeout(SECONDS):
                while not (result := condition()):
                    await asyncio.sleep(0.01)
        except TimeoutError:
            log = (self.folder / "worker.log").read_text()
            pytest.fail(f"Still waiting, after {[event.type for event in self.events]}\n{log}")
        return result

    async def next(self, kind):
        """The first event of that kind after the one that was last returned."""
        places = await self.until(
            lambda: [n for n, event in enumerate(self.events) if n >= self._read and event.type == kind]
        )
        self._read = places[0] + 1
        return self.events[places[0]]

    async def turn(self, text, **fields):
        await self.send(text, **fields)
        return await self.next("turn_ended")

    def all(self, kind):
        return [event for event in self.events if event.type == kind]

    def calls(self, method):
        return [entry["params"] for entry in puppet.entries(self.log, method)]

    @property
    def prompts(self):
        """The last block of each prompt."""
        return [call["prompt"][-1]["text"] for call in self.calls("session/prompt")]


@pytest.fixture
async def rig(tmp_path, bus, nats_server):
    rig = Rig(tmp_path, bus, nats_server.access)
    await bus.open_mailboxes(rig.session.address)
    collecting = asyncio.create_task(rig.collect())
    yield rig
    collecting.cancel()
    await asyncio.wait([collecting])
    await rig.kill()
