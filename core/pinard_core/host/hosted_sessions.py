"""The sessions that a host has taken in: their clones and workspaces, and their workers."""

import asyncio
import logging
import shutil
from collections import defaultdict
from pathlib import Path
from weakref import WeakValueDictionary

from pydantic import ValidationError

from pinard_core.bus.auth.access import Access
from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git.remote import Remote
from pinard_core.git.runner import Git, GitError
from pinard_core.host import orders
from pinard_core.host.interface import Liveness
from pinard_core.host.local import LocalHost
from pinard_core.model.errors import ConfigError
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session, Work
from pinard_core.sandbox.environment import git_environment
from pinard_core.system.files import write_through
from pinard_core.worker.session.assignment import Job

log = logging.getLogger(__name__)

_CLONE_SECONDS = 3600
_RECORDS = "lodgers"


class Hosted(Record):
    """Enough to clear a session away with no word from the daemon but its name."""

    session: Session
    vigne: Vigne


class HostedSessions:
    def __init__(self, vignoble: Vignoble, local: LocalHost, bus: Access) -> None:
        self._vignoble = vignoble
        self._local = local
        self._bus = bus
        self._records = vignoble.state / _RECORDS
        self._hosted = saved_sessions(vignoble)
        self._watches: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._cloning: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._warm: set[str] = set()
        self.workspaces = vignoble.workspaces(vignoble.root)
        # Set when a worker has exited.
        self.news = asyncio.Event()

    @property
    def running(self) -> dict[str, int]:
        return dict(self._watches.keys())

    @property
    def held(self) -> dict[str, int]:
        return {id: hosted.session.moves for id, hosted in self._hosted.items()}

    async def carry_out(self, order: orders.Order) -> object:
        """Make the call that the order stands for, and return its value."""
        local, session = self._local, self._here(order.session)
        match order:
            case orders.Place():
                return await self._place(order.session, self._own(session, order.vigne))
            case orders.Launch():
                access = order.access.but(url=self._bus.url, ca=self._bus.ca)
                job = Job(
                    session=session, vigne=self._own(session, order.vigne), agent=order.agent, access=access
                )
                return await self._launch(job.but(granted_hosts=order.granted_hosts))
            case orders.Probe():
                if (liveness := await local.probe(session)) is Liveness.ALIVE:
                    self._watch(session)
                return liveness
            case orders.Stop():
                await local.stop(session)
            case orders.Remove():
                removed = await local.remove(session, self._own(session, order.vigne))
                self._forget(session.id)
                return removed
            case orders.Compare():
                return await local.diff(session, self._own(session, order.vigne), order.part)
            case orders.Wind():
                return await local.rewind(session, {}, order.rewind)
            case orders.Touched():
                return await local.touched(session, self._own(session, order.vigne))
            case orders.Conflicts():
                return await self._conflicts(session, order)
        return None

    async def evict(self, id: str, moves: int) -> None:
        """Stop a session that has moved on, and keep what it had not pushed under a ref of its own."""
        async with self._locks.setdefault(id, asyncio.Lock()):
            if not (hosted := self._hosted.get(id)) or hosted.session.moves != moves:
                return
            git, kept = self._git(hosted.vigne.path), f"refs/pinard/left/{id}/{moves}"
            # Nothing of it may stay under its own names, or it would resume from there if it came back.
            if ref := (await self._local.remove(hosted.session, hosted.vigne)).ref:
                if not await git.commit_of(kept):
                    await git("update-ref", kept, ref)
                await git("update-ref", "-d", ref)
                await git("update-ref", "-d", f"refs/heads/{hosted.session.local_branch}")
            folder = self._vignoble.state / "workers" / id
            folder.rename(folder.with_name(f"{id}.left-{moves}-{hosted.session.launch}"))
            self._forget(id)
            log.info(
                "%s has moved away.%s", id, f" Its work here is at {kept} in {git.folder}." if ref else ""
            )

    async def stop_all(self) -> None:
        await asyncio.gather(*(self._local.stop(hosted.session) for hosted in self._hosted.values()))

    async def _place(self, session: Session, vigne: Vigne) -> str:
        await self._evict_earlier(session)
        here = self._here(session)
        return here.workspace if session.id in self._hosted else await self._local.place(here, vigne)

    async def _evict_earlier(self, session: Session) -> None:
        """Clear away what the session left here before it was moved."""
        if (moves := self.held.get(session.id, session.moves)) != session.moves:
            await self.evict(session.id, moves)

    async def _launch(self, job: Job) -> int:
        session = job.session
        await self._evict_earlier(session)
        await self._clone(session.push_url, job.vigne.path)
        hosted = self._hosted[session.id] = Hosted(session=session, vigne=job.vigne)
        write_through(self._records / f"{session.id}.json", hosted.encode())
        if job.vigne.runtime not in self._warm:
            self._warm.add(job.vigne.runtime)
            await self._local.warm(job.vigne.runtime)
        pid = await self._local.launch(job)
        self._watch(session)
        return pid

    async def _clone(self, url: str, path: Path) -> None:
        async with self._cloning[path]:
            if path.exists():
                return
            # Renamed once whole, so that a crash leaves no half of a clone in use.
            partial = path.with_name(f".{path.name}.partial")
            await asyncio.to_thread(shutil.rmtree, partial, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                await self._git(path.parent)("clone", "-q", "--", url, partial, within=_CLONE_SECONDS)
            except GitError as error:
                raise ConfigError(
                    f"The host could not clone {url}. Give git on that machine its own access to the "
                    f"repository, to fetch and to push. {error.words}"
                ) from error
            partial.rename(path)

    async def _conflicts(self, session: Session, order: orders.Conflicts) -> list[str]:
        vigne = self._own(session, order.vigne)
        other = session.but(
            id=f"rival-{order.id}", branch=order.branch, work=Work(head=order.head), workspace=str(vigne.path)
        )
        git = self._git(vigne.path)
        if not await git.commit_of(order.head):
            remote = Remote(other, git, {})
            await remote.fetch_branch()
            await remote.forget()
        return await self._local.conflicts(session, other, vigne)

    def _watch(self, session: Session) -> None:
        key = session.id, session.launch

        def over(_: asyncio.Task[None]) -> None:
            del self._watches[key]
            self.news.set()

        if key not in self._watches:
            self._watches[key] = asyncio.create_task(self._local.exited(session))
            self._watches[key].add_done_callback(over)

    def _forget(self, id: str) -> None:
        self._hosted.pop(id, None)
        (self._records / f"{id}.json").unlink(missing_ok=True)

    def _here(self, session: Session) -> Session:
        """The session with its workspace on this machine. It stays in the folder that it was first given."""
        known, new = self._hosted.get(session.id), self.workspaces / Path(session.workspace).name
        return session.but(workspace=known.session.workspace if known else str(new))

    def _own(self, session: Session, vigne: Vigne) -> Vigne:
        return vigne.but(path=self._vignoble.root / "repositories" / session.vigne)

    def _git(self, folder: Path) -> Git:
        return Git(folder, git_environment(self._vignoble.env))


def saved_sessions(vignoble: Vignoble) -> dict[str, Hosted]:
    found = map(_read, (vignoble.state / _RECORDS).glob("*.json"))
    return {hosted.session.id: hosted for hosted in found if hosted}


def hosted_ids(vignoble: Vignoble) -> set[str]:
    """The sessions that have a record here, even a damaged one."""
    return {file.stem for file in (vignoble.state / _RECORDS).glob("*.json")}


def _read(file: Path) -> Hosted | None:
    try:
        return Hosted.model_validate_json(file.read_bytes())
    except ValidationError:
        log.warning("%s is damaged, so that session is not cleared away if it has moved.", file)
        return None
