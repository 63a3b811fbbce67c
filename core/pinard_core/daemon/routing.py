"""The `Host` that duties use: each call goes to the machine that has the session."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from pinard_core.config.schema import AgentSettings, Shared, Vigne
from pinard_core.daemon.links import Links
from pinard_core.host import orders
from pinard_core.host.interface import Host, Liveness, Ran, ShellCommand
from pinard_core.model.errors import ConfigError, PinardError, Unavailable
from pinard_core.model.remote.hosts import check_placeable, is_sandboxed
from pinard_core.model.sessions import Needs, Session
from pinard_core.model.workspaces.diffs import Diff, DiffPart
from pinard_core.model.workspaces.removal import Removed
from pinard_core.model.workspaces.rewinds import Moved, Rewind
from pinard_core.worker.session.assignment import Job

T = TypeVar("T")


class Router:
    def __init__(self, local: Host, links: Links) -> None:
        self._local = local
        self.links = links

    async def choose_agent(self, name: str, agents: dict[str, AgentSettings]) -> str:
        try:
            return await self._local.choose_agent(name, agents)
        except ConfigError:
            offered = (agent for machine in self.links.machines.values() for agent in machine.capacity.agents)
            if found := next((agent for agent in offered if name in ("", agent)), None):
                return found
            raise

    async def obstacle(self) -> str:
        return await self._local.obstacle()

    async def confines(self, settings: Shared) -> bool:
        """Whether a session with these settings is confined on the daemon's own machine."""
        return is_sandboxed(settings.confinement, able=not (settings.confinement and await self.obstacle()))

    async def needs(self, vigne: Vigne, agent: str, agents: dict[str, AgentSettings], here: Path) -> Needs:
        """What a new session asks of its machine. Refuses one that no machine could run."""
        needs = Needs(labels=vigne.runs_on, workspaces=str(here))
        needs = needs.but(sandbox=vigne.confinement, sandboxed_here=await self.confines(vigne))
        if self.links.machines:
            try:
                await self._local.choose_agent(agent, agents)
            except ConfigError:
                needs = needs.but(afar=True)
        check_placeable(needs, agent, self.links.machines.values())
        return needs

    def follow(self, session: Session, vigne: Vigne | None) -> Session:
        return session if session.host else self._local.follow(session, vigne)

    async def place(self, session: Session, vigne: Vigne) -> str:
        if not session.host:
            return await self._local.place(session, vigne)
        # If its host was removed, `launch` waits.
        with contextlib.suppress(Unavailable):
            return await self._ask(orders.Place(session=session, vigne=vigne), str, patient=True)
        return session.workspace

    async def launch(self, job: Job) -> int:
        if not job.session.host:
            return await self._local.launch(job)
        order = orders.Launch(session=job.session, vigne=job.vigne, agent=job.agent, access=job.access)
        order = order.but(granted_hosts=job.granted_hosts)
        with contextlib.suppress(Unavailable):
            return await self._ask(order, int, patient=True)
        # Its host was removed. It waits for a person to move or kill it.
        return await asyncio.Future[int]()

    async def probe(self, session: Session) -> Liveness:
        if not session.host:
            return await self._local.probe(session)
        if (liveness := await self._ask(orders.Probe(session=session), Liveness)) is Liveness.ALIVE:
            self.links.saw_running(session.host, session.id, session.launch)
        return liveness

    async def exited(self, session: Session) -> None:
        """Return when its worker exits or, on another machine, when that can no longer be told."""
        if not session.host:
            return await self._local.exited(session)
        return await self.links.doubt(session.host, session.id, session.launch)

    async def stop(self, session: Session) -> None:
        if not session.host:
            return await self._local.stop(session)
        # A host that was removed is past our reach, and its workers are fenced.
        with contextlib.suppress(Unavailable):
            await self.links.order(orders.Stop(session=session), patient=True)
        return None

    async def remove(self, session: Session, vigne: Vigne) -> Removed:
        if not session.host:
            return await self._local.remove(session, vigne)
        return await self._ask(orders.Remove(session=session, vigne=vigne), Removed, patient=True)

    async def diff(self, session: Session, vigne: Vigne, part: DiffPart) -> Diff:
        if not session.host:
            return await self._local.diff(session, vigne, part)
        return await self._ask(orders.Compare(session=session, vigne=vigne, part=part), Diff)

    async def rewind(self, session: Session, git_env: dict[str, str], rewind: Rewind) -> Moved:
        if not session.host:
            return await self._local.rewind(session, git_env, rewind)
        if not self.links.connected(session.host):
            raise self.links.absence(session.host)
        # Once sent it may have happened, so its answer is waited for.
        return await self._ask(orders.Wind(session=session, rewind=rewind), Moved, patient=True)

    async def touched(self, session: Session, vigne: Vigne) -> list[str]:
        if not session.host:
            return await self._local.touched(session, vigne)
        return await self._ask(orders.Touched(session=session, vigne=vigne), list[str])

    async def files(self, vigne: Vigne) -> list[str]:
        return await self._local.files(vigne)

    async def conflicts(self, one: Session, other: Session, vigne: Vigne) -> list[str]:
        if not (one.host or other.host):
            return await self._local.conflicts(one, other, vigne)
        own, rival = (one, other) if one.host else (other, one)
        order = orders.Conflicts(session=own, vigne=vigne, branch=rival.branch, head=rival.work.head)
        return await self._ask(order, list[str])

    async def run_command(self, command: ShellCommand) -> Ran:
        return await self._local.run_command(command)

    async def stop_command(self, name: str) -> None:
        await self._local.stop_command(name)

    async def _ask(self, order: orders.Order, kind: type[T], *, patient: bool = False) -> T:
        try:
            value: T = _reader(kind).validate_json(await self.links.order(order, patient=patient))
        except ValidationError:
            raise PinardError(
                f"The answer of the host {order.session.host} cannot be read. Install this version there."
            ) from None
        return value


_reader: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
