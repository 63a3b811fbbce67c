"""Pinard's real daemon in this process, with real NATS, workers and git. Each sequence gets a project."""

import asyncio
import contextlib
import errno
import os
import secrets
import shutil
from pathlib import Path
from unittest import mock

import yaml

from pinard_core.app.daemon import process
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.daemon import commands
from pinard_core.daemon.context import Duty
from pinard_core.daemon.publisher import Publisher
from pinard_core.features.merges.daemon.watch import Watch
from pinard_core.features.undo.model import Redo, Undo
from pinard_core.host.local import LocalHost
from pinard_core.host.placing import Placing
from pinard_core.model.asks import Ask
from pinard_core.model.commands import LOCAL, Decide, Kill, Restore, Spawn
from pinard_core.model.events import Rewound
from pinard_core.model.messages import Control, InboxMessage
from pinard_core.model.roles import local_admin
from pinard_core.model.sessions import Runtime, Session, State
from tests.no_loss import actions
from tests.support.nats_server import NatsServer
from tests.support.site import ORIGIN, PATIENCE, SPEAKER

HERE = Path(__file__).parent
WORKSPACES = {
    "worktree": {"sandbox": False, "permissions": "auto-edit"},
    "clone": {"sandbox": False, "permissions": "auto-edit", "workspace": "clone"},
    "confined": {"sandbox": True},
}


class Installation:
    def __init__(self, folder):
        self.folder = folder
        self.templates = folder / "templates"
        # A short one, since every run of git searches it.
        path = os.pathsep.join([str(Path(shutil.which("git")).parent), os.defpath])
        self.env = {"PATH": path, "HOME": str(folder / "home"), "LANG": "C.UTF-8"}
        self.fifo = folder / "shared" / "turn"
        self.watches = {}
        self.daemon = self.serving = None
        self._publishing = False

    @property
    def has_published_all(self):
        return self.daemon.store.unpublished.empty() and not self._publishing

    def checkout(self, project):
        return self.folder / "projects" / project

    @contextlib.asynccontextmanager
    async def running(self, projects):
        """`projects` has each one's sequence, by its name."""
        nats = NatsServer(self.folder / "nats")
        async with contextlib.AsyncExitStack() as stack:
            await nats.start()
            stack.push_async_callback(nats.stop)
            vignoble = self._lay_out(projects, nats.access.url)
            stack.enter_context(self._observing())
            # No project has a second session, to use a workspace that was prepared for it.
            stack.enter_context(mock.patch.object(Placing, "prepare_next"))
            host, ready = LocalHost(vignoble), asyncio.Event()
            stack.push_async_callback(host.close)
            config = last_good.load(vignoble).config
            self.serving = asyncio.create_task(process.run(vignoble, config, host, ready.set))
            stack.push_async_callback(self._stop, host)
            await self.until(lambda: ready.is_set() and self.daemon, lambda: "the daemon")
            yield self

    async def until(self, condition, what):
        deadline = asyncio.get_running_loop().time() + PATIENCE
        while not (found := condition()):
            if self.serving.done():
                self.serving.result()
            if asyncio.get_running_loop().time() > deadline:
                raise TimeoutError(f"Still waiting for {what()}.")
            await asyncio.sleep(0.025)
        return found

    async def _stop(self, host):
        self.serving.cancel()
        await asyncio.wait([self.serving])
        for session in self.daemon.store.live(Session).values() if self.daemon else ():
            await host.stop(session)

    def _lay_out(self, projects, nats_url):
        root, shared = self.folder / "vignoble-test", self.fifo.parent
        for folder in (root, shared, self.folder / "home"):
            folder.mkdir()
        (self.folder / "home" / ".gitconfig").write_text(actions.GIT_CONFIG)
        os.mkfifo(self.fifo)
        agent = shutil.copy(HERE / "agent.sh", shared)
        actions.make_templates(self.templates, self.env)
        vignes = {}
        for name, sequence in projects.items():
            template = "submodule" if sequence.kind.endswith("+submodule") else "plain"
            shutil.copytree(self.templates / template, self.checkout(name))
            vignes[name] = {"path": str(self.checkout(name)), **WORKSPACES[sequence.workspace]}
        config = {
            "agent": "waiter",
            "agents": {"waiter": {"command": ["sh", agent, str(self.fifo)]}},
            "runtime": "process",
            "sandbox_write": [str(shared)],
            # Pinard looks at the repository, and the agent gets a turn, only when a sequence says so.
            "poll_seconds": 3600,
            "reactions": {"merge_conflict": "notify"},
            "vignes": vignes,
        }
        (root / "vignes.yaml").write_text(yaml.safe_dump(config))
        vignoble = Vignoble(root)
        vars(vignoble)["env"] = self.env | {"PINARD_NATS_URL": nats_url}
        return vignoble

    @contextlib.contextmanager
    def _observing(self):
        """Gets hold of the daemon, its watches and its publisher, to tell when they are at rest."""
        watching, publishing = Watch.run, Publisher._publish

        async def note_daemon(daemon):
            self.daemon = daemon

        async def note_watch(watch):
            self.watches[watch] = watch.session.id
            try:
                await watching(watch)
            finally:
                del self.watches[watch]

        async def note_publishing(publisher, entry):
            self._publishing = True
            await publishing(publisher, entry)
            self._publishing = False

        with (
            mock.patch.object(Publisher, "_publish", note_publishing),
            mock.patch.object(process, "DUTIES", (*process.DUTIES, Duty(note_daemon))),
            mock.patch.object(Watch, "run", note_watch),
        ):
            yield


class Driver:
    """Takes one session through Pinard's steps. Each returns, with how it went, once Pinard is at rest."""

    def __init__(self, installation, project):
        self._installation = installation
        self._daemon = installation.daemon
        self._project = project
        self._id = ""
        # Open for as long as the agent's turn is to last.
        self._turn = None

    @property
    def session(self):
        return self._daemon.store.get(Session, self._id)

    @property
    def in_turn(self):
        return self._turn is not None

    @property
    def card(self):
        asks = self._daemon.store.live(Ask).values()
        return next((ask for ask in asks if (ask.session, ask.kind) == (self._id, "needs_approval")), None)

    async def begin_turn(self):
        if not self._id:
            self._id = (await self._command(Spawn, vigne=self._project, task="Work", origin=ORIGIN)).session
        else:
            with self._daemon.store.change() as change:
                change.send(self.session, InboxMessage(message="Go on", sender="tester"))
        await self._until(lambda: self.session.busy and self._hold_turn())
        return "done"

    async def end_turn(self):
        await self._rest()
        return "not pushed" if self.session.work.push_error else "done"

    async def poll(self):
        """As each poll does when it finds that a branch has moved."""
        for watch in self._watches():
            watch.due.set()
        await self._rest()
        return "done"

    async def approve(self):
        await self._command(Decide, ask=self.card.id, option="approve")
        await self._rest()
        request = self.session.merge_request
        if request and request.seen.state == "merged":
            return "merged"
        if request and request.approval:
            return "waits"
        return "refused" if request and request.refusal else "void"

    async def park(self):
        with self._daemon.store.change() as change:
            change.control(self.session, Control(action="park", launch=self.session.launch))
        await self._until(lambda: self.session.runtime is Runtime.STOPPED)
        await self._rest()
        return "done"

    async def kill(self):
        await self._command(Kill, session=self._id)
        await self._until(lambda: self.session.ended)
        await self._rest()
        return "kept the workspace" if Path(self.session.workspace).exists() else "done"

    async def restore(self):
        result = await self._command(Restore, session=self._id)
        await self._rest()
        return result.status

    async def undo(self, kind=Undo):
        id = secrets.token_hex(8)
        if (await self._command(kind, session=self._id, id=id)).status != "done":
            return "refused"
        events = self._daemon.bus.events(self.session.address)
        async with asyncio.timeout(PATIENCE), contextlib.aclosing(events):
            async for happening in events:
                if isinstance(event := happening.event, Rewound) and event.command == id:
                    break
        await self._rest()
        return "done" if event.done else f"refused: {event.card.parts[0].text}"

    async def redo(self):
        return await self.undo(Redo)

    async def _command(self, kind, **fields):
        """Past the bus, whose limit on a person's rate a run would reach."""
        command = kind(**{"id": secrets.token_hex(8), "speaker": SPEAKER} | fields)
        return await commands.carry_out(self._daemon, LOCAL, command, local_admin(SPEAKER))

    def _hold_turn(self):
        """False until the agent has a prompt."""
        try:
            self._turn = self._turn or os.open(self._installation.fifo, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
        return self.in_turn

    def let_go(self):
        if self._hold_turn():
            os.close(self._turn)
            self._turn = None

    def _watches(self):
        return [watch for watch, id in self._installation.watches.items() if id == self._id]

    def _at_rest(self):
        # A turn that Pinard starts by itself, as after a restore, ends at once.
        self.let_go()
        session = self.session
        if session.ended:
            return True
        resting = session.runtime is Runtime.STOPPED or (
            session.runtime is Runtime.RUNNING and session.reason not in ("starting", "recovering")
        )
        looking = any(watch.looking or watch.due.is_set() for watch in self._watches())
        return (
            resting
            and self._installation.has_published_all
            and not (session.busy or session.holds or looking)
        )

    async def _rest(self):
        while True:
            await self._until(self._at_rest)
            session = self.session
            # The round trip also lets a watch that is about to start do so.
            queued = not session.ended and await self._daemon.bus.queued(session.address)
            if not queued and self.session == session and self._at_rest():
                return

    async def _until(self, condition):
        def met():
            session = self.session
            assert session.ending or session.state is not State.STUCK, f"It is stuck. {session.detail}"
            return condition()

        await self._installation.until(met, lambda: f"a session that is {self.session.status}")
