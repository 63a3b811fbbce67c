"""The host that is this machine."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, cast
from weakref import WeakValueDictionary

from filelock import FileLock, Timeout

from pinard_core.config import agent_mark
from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.plugins import Plugins, Slot
from pinard_core.config.schema import AgentSettings, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import last_good
from pinard_core.git.runner import Git
from pinard_core.git.worktrees import sandbox_for
from pinard_core.host import diffs, moved, other_projects, previews
from pinard_core.host.fork_server import ForkServer
from pinard_core.host.interface import Liveness, Ran, ShellCommand
from pinard_core.host.placing import Placing
from pinard_core.host.rewinding import Rewinder, settle_undo
from pinard_core.host.spare import EndedEarly, Reserve, Spare, sweep
from pinard_core.model.errors import ConfigError, PinardError, Refused
from pinard_core.model.names import digest
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session
from pinard_core.model.text import secrets_in
from pinard_core.model.workspaces.diffs import Diff, DiffPart
from pinard_core.model.workspaces.removal import Removed
from pinard_core.model.workspaces.rewinds import Moved, Rewind
from pinard_core.plugins import registry
from pinard_core.plugins.installed_agents import installed
from pinard_core.plugins.protocols.runtime import Runtime, show
from pinard_core.plugins.protocols.workspace import Workspace, WorkspaceContext
from pinard_core.plugins.workspaces.saved_work import words_in
from pinard_core.sandbox import selftest
from pinard_core.sandbox.description import Sandbox
from pinard_core.sandbox.environment import (
    agent_environment,
    git_environment,
    git_secrets,
    holds_servers_secrets,
    worker_environment,
)
from pinard_core.sandbox.shell import shell
from pinard_core.system.files import read_saved, write_through
from pinard_core.system.processes import MARKER, Process, family, stop, stop_family
from pinard_core.system.threads import on_own_thread
from pinard_core.worker.session.assignment import Assignment, Job

# -P keeps the current folder, which may be anyone's repository, off the import path.
WORKER = (sys.executable, "-P", "-m", "pinard_core.worker")
_REPLACEMENTS = 2


class Launched(Record):
    """A session's latest worker. It is saved before the worker learns of the session."""

    format: Literal[1] = 1
    launch: int
    process: Process
    runtime: str
    stopped: bool = False
    sandbox: Sandbox | None = None
    # What the runtime started and shows. In older records, that is `process`.
    shown: Process | None = None


class LocalHost:
    def __init__(self, vignoble: Vignoble, worker: Sequence[str] = WORKER) -> None:
        self._vignoble = vignoble
        self._worker = worker
        self._plugins: Plugins = {}
        self._runtimes: dict[str, Runtime] = {}
        self._reserves: dict[str, Reserve] = {}
        self._servers: list[ForkServer] = []
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._making: set[str] = set()
        self._placing = Placing(vignoble)
        # One thread keeps writes in order, even when whoever began one is cancelled.
        self._writer = ThreadPoolExecutor(1)

    async def warm(self, runtime_name: str) -> None:
        """Keep a spare worker for that runtime, until `close`."""
        await self._learn(runtime=runtime_name)
        if runtime_name in registry.names("runtime"):
            await self._reserve(runtime_name).warm()
        else:
            self._reserve(runtime_name).keep()

    def tidy(self, projects: Collection[str]) -> None:
        """Remove, in the background, the prepared workspaces that none of these projects will use."""
        self._placing.tidy(projects)

    async def close(self) -> None:
        """Stop the spares and fork servers. Workers that have a session go on."""
        await asyncio.gather(self._placing.close(), *(reserve.close() for reserve in self._reserves.values()))
        await asyncio.gather(*(server.close() for server in self._servers))

    async def choose_agent(self, name: str, agents: dict[str, AgentSettings]) -> str:
        return (await self._profile(name, agents)).name

    async def obstacle(self) -> str:
        return await selftest.obstacle(self._vignoble.env)

    def follow(self, session: Session, vigne: Vigne | None) -> Session:
        return moved.follow(self._vignoble, session, vigne)

    async def place(self, session: Session, vigne: Vigne) -> str:
        async with self._lock(session):
            try:
                return self._placing.place(session, vigne, self._folder(session))
            except OSError as error:
                raise PinardError(f"Could not start {session.id}: {error}") from error

    async def launch(self, job: Job) -> int:
        session = job.session
        async with self._lock(session):
            if running := self._running(session):
                return running.pid
            try:
                if session.sandboxed:
                    await selftest.require(self._vignoble.env)
                await self._learn(runtime=job.vigne.runtime, workspace=session.workspace_plugin)
                assignment = self._assignment(
                    job, await self._profile(session.agent, {session.agent: job.agent})
                )
                with self._reserve(job.vigne.runtime).launching():
                    # A worker that something killed as it started is replaced, as a running one would be.
                    for _ in range(_REPLACEMENTS):
                        with contextlib.suppress(EndedEarly):
                            return await self._launch(assignment)
                    return await self._launch(assignment)
            except OSError as error:
                raise PinardError(f"Could not start {session.id}: {error}") from error

    async def probe(self, session: Session) -> Liveness:
        try:
            if not (last := self._launched(session)) or last.launch < session.launch:
                return Liveness.STOPPED
            if last.process.alive:
                return Liveness.ALIVE
        except OSError:
            return Liveness.UNKNOWN
        return Liveness.STOPPED if last.stopped else Liveness.DEAD

    async def exited(self, session: Session) -> None:
        if last := self._launched(session):
            await last.process.exited()

    async def stop(self, session: Session) -> None:
        if session.id in self._making:
            # Otherwise a long `post_create` would hold the lock.
            await stop_family(marker=self._marker(session)[MARKER])
        async with self._lock(session):
            await self._stop(session)

    async def remove(self, session: Session, vigne: Vigne) -> Removed:
        async with self._lock(session):
            await self._stop(session)
            await self._learn(workspace=session.workspace_plugin)
            try:
                self._folder(session).mkdir(parents=True, exist_ok=True, mode=0o700)
                sandbox = self._sandbox(session, vigne)
                git = Git(Path(session.workspace), git_environment(self._vignoble.env), sandbox=sandbox)
                await other_projects.remove(self._folder(session))
                await settle_undo(self._folder(session), git)
                ref = await self._workspace(session, vigne, sandbox, {}, {}).remove()
                return Removed(ref=ref, words=words_in(self._folder(session)))
            except OSError as error:
                raise PinardError(f"Could not remove {session.workspace}: {error}") from error

    async def diff(self, session: Session, vigne: Vigne, part: DiffPart) -> Diff:
        return await diffs.diff(self._vignoble.env, session, vigne, part, self._sandbox(session, vigne))

    async def rewind(self, session: Session, git_env: dict[str, str], rewind: Rewind) -> Moved:
        env = self._vignoble.env
        sandbox = last.sandbox if (last := self._launched(session)) else None
        if session.sandboxed and not (sandbox and sandbox.workspace == Path(session.workspace)):
            raise Refused(f"{session.id} has no sandbox yet. Send it a message first.")
        git = Git(Path(session.workspace), git_environment(env) | self._marker(session), sandbox=sandbox)
        secrets = (*secrets_in(env), *git_secrets(git_env))
        async with self._lock(session):
            # A daemon that died may have left a git at this.
            await self._stop(session)
            try:
                return await Rewinder(session, self._folder(session), git, git_env, secrets).carry_out(rewind)
            except OSError as error:
                raise PinardError(f"Could not {rewind.direction} in {session.workspace}: {error}") from error

    async def touched(self, session: Session, vigne: Vigne) -> list[str]:
        return await previews.touched(self._vignoble.env, session, vigne)

    async def files(self, vigne: Vigne) -> list[str]:
        git = Git(vigne.path, git_environment(self._vignoble.env))
        return await git.names("ls-tree", "-r", "--name-only", "-z", "HEAD")

    async def conflicts(self, one: Session, other: Session, vigne: Vigne) -> list[str]:
        return await previews.conflicts(self._vignoble.env, one, other, vigne)

    async def run_command(self, command: ShellCommand) -> Ran:
        env = agent_environment(self._vignoble.env, AgentProfile(name="", command=()), command.settings)
        env[MARKER] = self._command_marker(command.name)
        # The admin wrote it, so it may run `pinard`.
        env.pop(agent_mark.VARIABLE, None)
        finished = await shell(command.line, self._vignoble.root, env, command.timeout_seconds)
        return Ran(code=finished.code, output=finished.output)

    async def stop_command(self, name: str) -> None:
        await stop_family(marker=self._command_marker(name))

    async def attach_command(self, session: Session) -> list[str]:
        """What a person on this machine runs to see the worker."""
        if not (last := self._launched(session)) or not last.process.alive:
            raise Refused(f"{session.id} has no running worker: it is {session.status}.")
        await self._learn(runtime=last.runtime)
        shown = last.shown or last.process
        return await self._runtime(last.runtime).attach_command(shown.pid, self._output(session))

    async def _launch(self, assignment: Assignment) -> int:
        job = assignment.job
        await self._stop(job.session)
        assignment.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        making = asyncio.create_task(self._make_workspace(assignment))
        self._making.add(job.session.id)
        making.add_done_callback(lambda _: self._making.discard(job.session.id))
        spare = None
        try:
            spare = await self._reserve(job.vigne.runtime).take()
            launched = Launched(
                launch=job.session.launch,
                process=await spare.ready(),
                shown=spare.shown,
                runtime=job.vigne.runtime,
                sandbox=assignment.sandbox,
            )
            self._unassigned(job.session).touch()
            await asyncio.gather(
                self._record(job.session, launched),
                show(self._runtime(job.vigne.runtime), spare.shown.pid, job.session),
            )
            await making
            await spare.hand(assignment.encode())
        except BaseException:
            making.cancel()
            await asyncio.gather(making, *([spare.discard()] if spare else []), return_exceptions=True)
            raise
        self._unassigned(job.session).unlink()
        with contextlib.suppress(FileNotFoundError):
            spare.output.replace(self._output(job.session))
        return launched.process.pid

    async def _make_workspace(self, assignment: Assignment) -> None:
        job = assignment.job
        if job.session.conducts:
            job.vigne.path.mkdir(parents=True, exist_ok=True, mode=0o700)
            return
        new = self._placing.is_new(job.session, assignment.folder)
        vigne = job.vigne.but(network=(*job.vigne.network, *job.granted_hosts))
        sandbox = assignment.sandbox and assignment.sandbox.but(hosts=vigne.network)
        await self._workspace(job.session, vigne, sandbox, assignment.agent_env, job.git_env).create()
        await other_projects.copy(assignment)
        if new:
            self._placing.prepare_next(job.session, vigne, assignment.agent_env, job.git_env)

    async def _stop(self, session: Session) -> None:
        # Nothing has run for a session that has only been placed, so a first launch skips the search.
        if self._placing.is_untouched(self._folder(session)):
            return
        descendants = set()
        if last := self._launched(session):
            if not last.stopped:
                await self._record(session, last.but(stopped=True))
            descendants = await asyncio.to_thread(family, [last.process, last.shown or last.process])
            # The worker goes first, or it would report its agent's end as a loss.
            await stop([last.process])
        await stop_family(descendants, self._marker(session)[MARKER])

    async def _learn(self, **names: str) -> None:
        """Read where outside plugins are, if one is named. That is this machine's business, not a job's."""
        if any(name not in registry.names(cast(Slot, slot)) for slot, name in names.items()):
            # With no usable configuration, installed plugins can still be found.
            with contextlib.suppress(ConfigError):
                self._plugins = (await on_own_thread(lambda: last_good.load(self._vignoble))).config.plugins

    async def _profile(self, name: str, agents: dict[str, AgentSettings]) -> AgentProfile:
        def find() -> AgentProfile:
            return installed(name, agents, self._vignoble.env, self._vignoble.root, self._plugins)

        custom = name in agents and agents[name].command and name not in self._plugins
        if not name or name in registry.names("agent") or custom:
            return find()
        await self._learn(agent=name)
        return await on_own_thread(find)

    def _assignment(self, job: Job, profile: AgentProfile) -> Assignment:
        if job.session.conducts and not profile.takes_mcp:
            raise Refused(f"{profile.name} cannot use MCP tools. Name another in `conductors.agent`.")
        if job.vigne.sandbox is True and not job.session.sandboxed:
            raise Refused(
                f"{job.session.id} began before {job.session.vigne} had `sandbox: true`, so it cannot be "
                "confined. Spawn a new session, or set `sandbox: false` until this one has ended."
            )
        env, marker = self._vignoble.env, self._marker(job.session)
        return Assignment(
            job=job,
            folder=self._folder(job.session),
            profile=profile,
            agent_env=agent_environment(env, profile, job.vigne) | marker,
            git_env=git_environment(env) | marker,
            sandbox=self._sandbox(job.session, job.vigne),
            outer=job.vigne.sandbox == "outer" and bool(job.session.host) and not holds_servers_secrets(env),
            secrets=(
                *secrets_in(env),
                *secrets_in(profile.env),
                *git_secrets(job.git_env),
                *filter(None, [job.access.seed]),
            ),
        )

    def _workspace(
        self,
        session: Session,
        vigne: Vigne,
        sandbox: Sandbox | None,
        env: dict[str, str],
        forge_env: dict[str, str],
    ) -> Workspace:
        git_env = git_environment(self._vignoble.env) | self._marker(session)
        git = Git(vigne.path, git_env, sandbox=sandbox)
        context = WorkspaceContext(session, vigne, git, env, self._folder(session), forge_env)
        # A worktree can write the objects of every branch.
        plugin = "clone" if session.sandboxed else session.workspace_plugin
        return registry.load("workspace", plugin, self._plugins)(context)

    def _sandbox(self, session: Session, vigne: Vigne) -> Sandbox | None:
        if not session.sandboxed:
            return None
        sandbox = sandbox_for(self._vignoble.root, self._vignoble.env, vigne, Path(session.workspace))
        return sandbox.but(own_home=self._folder(session) / "home")

    def _runtime(self, name: str) -> Runtime:
        if name not in self._runtimes:
            self._runtimes[name] = registry.load("runtime", name, self._plugins)(self._vignoble)
        return self._runtimes[name]

    def _reserve(self, name: str) -> Reserve:
        if name not in self._reserves:
            runtime, folder = self._runtime(name), self._vignoble.state / "spares" / name
            env = worker_environment(self._vignoble.env)
            sweep(folder)
            server = None
            # An outside runtime may limit or isolate what it starts, and a fork would escape that.
            if name in registry.names("runtime"):
                self._servers.append(server := ForkServer(self._worker, env, self._vignoble.root, folder))
            self._reserves[name] = Reserve(lambda: Spare.start(runtime, folder, self._worker, env, server))
        return self._reserves[name]

    def _running(self, session: Session) -> Process | None:
        """This launch's worker, if it can be adopted."""
        last = self._launched(session)
        if not last or last.stopped or last.launch != session.launch or self._unassigned(session).exists():
            return None
        return last.process if last.process.alive else None

    def _launched(self, session: Session) -> Launched | None:
        path = self._folder(session) / "worker.json"
        damaged = PinardError(f"{path} is damaged, or from a newer Pinard. Upgrade, or delete it.")
        return read_saved(path, Launched.model_validate_json, damaged)

    async def _record(self, session: Session, launched: Launched) -> None:
        path = self._folder(session) / "worker.json"
        await asyncio.wrap_future(self._writer.submit(write_through, path, launched.encode()))

    def _lock(self, session: Session) -> asyncio.Lock:
        return self._locks.setdefault(session.id, asyncio.Lock())

    def _folder(self, session: Session) -> Path:
        return self._vignoble.state / "workers" / session.id

    def _unassigned(self, session: Session) -> Path:
        """Exists until the recorded worker has had its assignment."""
        return self._folder(session) / "unassigned"

    def _output(self, session: Session) -> Path:
        return self._folder(session) / "output.log"

    def _marker(self, session: Session) -> dict[str, str]:
        return {MARKER: digest(str(self._folder(session)))}

    def _command_marker(self, name: str) -> str:
        return digest(f"{self._vignoble.root} command {name}")


@contextlib.asynccontextmanager
async def sole_host(home: Vignoble, lock: str, *, if_taken: str) -> AsyncIterator[LocalHost]:
    """This machine's host, under a lock: one process at a time may act on a folder's workers."""
    async with contextlib.AsyncExitStack() as stack:
        home.state.mkdir(mode=0o700, exist_ok=True)
        try:
            stack.enter_context(FileLock(home.state / lock, timeout=5))
        except Timeout:
            raise ConfigError(if_taken) from None
        host = LocalHost(home)
        stack.push_async_callback(host.close)
        yield host
