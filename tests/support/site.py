"""A whole installation in a scratch folder: a repository, a vignoble, `pinard up` and the puppet.

    async def test_something(site):
        await site.up(max_workers=2, vigne={"tests": {"command": "true"}})    # merged into vignes.yaml
        id = await site.spawn("!commit a.txt hello")
        await site.decide(await site.ask("needs_approval"), "approve")
        await site.session(id, state="done")

`site.pinard(...)` runs the real command line. The other verbs go straight to the bus, which is much quicker.
"""

import asyncio
import contextlib
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import yaml

from pinard_core.bus.credentials import connect
from pinard_core.bus.steering import Steering
from pinard_core.bus.view import View
from pinard_core.client.public import PUBLIC
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.asks import Ask
from pinard_core.model.commands import LOCAL, Decide, Spawn
from pinard_core.model.events import Answer
from pinard_core.model.roles import Speaker, local_admin
from pinard_core.model.sessions import Origin, Session
from pinard_core.store.disk import Disk
from pinard_core.supervisor import pids
from tests.standins import puppet

PATIENCE = float(os.environ.get("PINARD_TEST_PATIENCE", 90))
SPEAKER = Speaker(surface="cli", user="tester")
ORIGIN = Origin(surface="cli")


async def eventually(condition, what="", seconds=PATIENCE):
    """For conditions that announce nothing, such as a file's content. Returns the first true value."""
    deadline = asyncio.get_running_loop().time() + seconds
    while True:
        found = condition()
        if found := (await found if asyncio.iscoroutine(found) else found):
            return found
        assert asyncio.get_running_loop().time() < deadline, f"never true: {what or condition}"
        await asyncio.sleep(0.02)


def until_exists(path):
    """A shell command that holds until the test makes that file."""
    return f"until [ -e {path} ]; do sleep 0.02; done"


def is_alive(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "vignoble-test"
        self.repo = folder / "api"
        self.home = folder / "home"
        self.shared = folder / "shared"
        self.log = folder / "puppet.jsonl"
        self.root.mkdir()
        self.home.mkdir()
        # A socket's path is limited to about 100 bytes.
        self._sockets = Path(tempfile.mkdtemp(prefix="pinard-", dir="/tmp"))
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TMUX_TMPDIR": str(self._sockets),
            **{name: os.environ[name] for name in ["PINARD_NATS_SERVER"] if name in os.environ},
        }
        self.config = {
            "agent": "puppet",
            "agents": {"puppet": {"command": puppet.command(log=self.log)}},
            "vignes": {"api": {"path": str(self.repo)}},
            # Most tests watch the agent through files and pids, which a sandbox hides. See `use_defaults`.
            "sandbox": False,
            "permissions": "auto-edit",
        }
        # What `pinard` is started through, such as `unshare`.
        self.prefix = []
        self.supervisor = self.bus = self.view = None
        self._connection = contextlib.AsyncExitStack()
        self.repo.mkdir()
        self.git("init", "-q", "-b", "main")
        self.commit("README.md", "# api\n")

    @property
    def vignoble(self):
        vignoble = Vignoble(self.root)
        vars(vignoble)["env"] = self.env
        return vignoble

    def git(self, *words, cwd=None):
        argv = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.invalid", *words]
        done = subprocess.run(
            argv, cwd=cwd or self.repo, env=self.env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, name, text, cwd=None):
        Path(cwd or self.repo, name).write_text(text)
        self.git("add", name, cwd=cwd)
        self.git("commit", "-qm", f"Write {name}", cwd=cwd)
        return self.git("rev-parse", "HEAD", cwd=cwd)

    def use_defaults(self):
        """Confined, and with no `permissions`. Only `shared` can be written from inside, and has the log."""
        self.shared.mkdir(exist_ok=True)
        self.log = self.shared / "puppet.jsonl"
        self.config["agents"]["puppet"]["command"] = puppet.command(log=self.log)
        self.config = {
            key: value for key, value in self.config.items() if key not in ("sandbox", "permissions")
        }
        self.config["sandbox_write"] = [str(self.shared)]

    def configure(self, vigne=None, **top):
        self.config |= top
        self.config["vignes"]["api"] |= vigne or {}
        (self.root / "vignes.yaml").write_text(yaml.safe_dump(self.config))

    async def start(self, *words, **options):
        argv = [*self.prefix, sys.executable, "-P", "-m", "pinard_core", *map(str, words)]
        return await asyncio.create_subprocess_exec(*argv, cwd=self.root, env=self.env, **options)

    async def pinard(self, *words, stdin="", status=0):
        """Run the command line. `status=None` accepts any."""
        pipe = asyncio.subprocess.PIPE
        process = await self.start(*words, stdin=pipe, stdout=pipe, stderr=pipe)
        out, err = await process.communicate(stdin.encode())
        ran = Ran(process.returncode, out.decode(), err.decode())
        assert status in (None, ran.status), ran
        return ran

    async def up(self, env=None, **config):
        self.env |= env or {}
        self.configure(**config)
        said = self.folder / "up.log"
        with said.open("w") as output:
            self.supervisor = await self.start("up", stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        await eventually(lambda: "ready" in said.read_text() or self.supervisor.returncode is not None)
        assert self.supervisor.returncode is None, said.read_text()
        await self._connection.aclose()
        self.bus = await self._connection.enter_async_context(connect(self.vignoble, LOCAL))
        self.view = await self._connection.enter_async_context(View.follow(self.bus, *PUBLIC))

    async def stop(self):
        """SIGTERM to `pinard up`, which leaves the workers running."""
        self.supervisor.terminate()
        return await self.supervisor.wait()

    def pid(self, component):
        return pids.running(self.vignoble).get(component)

    async def crash(self, *components):
        """Kill -9, and wait for the supervisor to start others."""
        old = {name: self.pid(name) for name in components}
        for pid in old.values():
            os.kill(pid, signal.SIGKILL)
        await eventually(lambda: all(self.pid(name) not in (None, pid) for name, pid in old.items()))

    async def command(self, kind, **fields):
        command = kind(**{"id": secrets.token_hex(8), "speaker": SPEAKER} | fields)
        return await self.bus.command(LOCAL, command, PATIENCE)

    async def spawn(self, task, vigne="api", **fields):
        return (await self.command(Spawn, vigne=vigne, task=task, origin=ORIGIN, **fields)).session

    async def decide(self, ask, option, text=""):
        return await self.command(Decide, ask=ask.id, option=option, text=text)

    @property
    def _steering(self):
        return Steering(self.bus, self.view, LOCAL, local_admin(SPEAKER))

    async def send(self, id, text):
        await self._steering.send(await self.view.session(id), text, id=secrets.token_hex(8), origin=ORIGIN)

    async def does(self, id, command):
        """What a command printed, with its errors, when the puppet ran it unasked."""
        mark = f"done-{secrets.token_hex(4)}"
        await self.send(id, f"!do ({command}) 2>&1; echo {mark}")
        answer = await self.event(id, Answer, lambda answer: answer.text.rstrip().endswith(mark))
        return answer.text.rstrip().removesuffix(mark).strip()

    async def btw(self, id, question):
        return await self._steering.btw(await self.view.session(id), question, id=secrets.token_hex(8))

    async def interrupt(self, id):
        return await self._steering.interrupt(await self.view.session(id), id=secrets.token_hex(8))

    async def session(self, id, where=lambda _: True, **fields):
        """The session, live or ended, once it has those values."""

        async def fitting():
            session = await self.view.get(Session, id) if self.bus.connection.connected else None
            fits = session and all(getattr(session, name) == value for name, value in fields.items())
            return session if fits and where(session) else None

        return await eventually(fitting, f"{id} has {fields}")

    def asks(self, kind=None):
        return [ask for ask in self.view.live(Ask).values() if kind in (None, ask.kind)]

    async def ask(self, kind, where=lambda _: True):
        """An open ask of that kind, once there is one."""
        return await self.view.until(lambda: next(filter(where, self.asks(kind)), None), PATIENCE)

    async def closed(self, ask):
        await self.view.until(lambda: not self.view.current(Ask, ask.id), PATIENCE)
        return await self.view.get(Ask, ask.id)

    async def event(self, id, kind, where=lambda _: True):
        """The session's first such event, past or to come."""
        address = (await self.view.session(id)).address
        async with asyncio.timeout(PATIENCE), contextlib.aclosing(self.bus.events(address)) as happenings:
            async for happening in happenings:
                if isinstance(happening.event, kind) and where(happening.event):
                    return happening.event
        return None

    async def events(self, id, kind):
        """The session's such events so far."""
        address = (await self.view.session(id)).address
        return [h.event async for h in self.bus.events(address, follow=False) if isinstance(h.event, kind)]

    @property
    def prompts(self):
        return puppet.prompts(self.log)

    async def prompted(self, text):
        """The first prompt that contains the text, once the puppet has had it."""
        return await eventually(
            lambda: next((p for p in self.prompts if text in p), None), f"prompted {text!r}"
        )

    def audit(self):
        """With the entries that are saved, and not yet in the log's file."""
        return [entry.model_dump(mode="json") for entry in Disk(self.root / ".state").audit.entries()]

    async def close(self):
        await self._connection.aclose()
        if self.supervisor and self.supervisor.returncode is None:
            self.supervisor.kill()
            await self.supervisor.wait()
        # Everything that this site started, and nothing else, has its HOME.
        while started := [p for p in psutil.process_iter(["environ"]) if self._started(p)]:
            for process in started:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        shutil.rmtree(self._sockets, ignore_errors=True)
        # pytest shows these only if the test failed.
        logs = [*self.root.glob("logs/*.log"), *self.root.glob(".state/workers/*/*.log")]
        for log in [log for log in logs if log.name != "bus.log"][:8]:
            print(f"--- {log.relative_to(self.root)}\n{log.read_text(errors='replace')[-3000:]}")

    def _started(self, process):
        return (process.info["environ"] or {}).get("HOME") == str(self.home) and process.pid != os.getpid()


@pytest.fixture
async def site(tmp_path):
    site = Site(tmp_path)
    yield site
    await site.close()
