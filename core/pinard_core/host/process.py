"""`pinard host run`: carries out the daemon's orders, and reports. Its workers outlive it."""

import asyncio
import logging
from functools import partial

from pydantic_core import to_json

from pinard_core.bus import joining
from pinard_core.bus.client import Bus, decode
from pinard_core.bus.connection import Msg
from pinard_core.config.schema import AgentSettings
from pinard_core.config.vignoble import Vignoble
from pinard_core.host import orders
from pinard_core.host.expiry import Expiry
from pinard_core.host.hosted_sessions import HostedSessions
from pinard_core.host.local import LocalHost, sole_host
from pinard_core.host.membership import Membership
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError, Refused, UsageError
from pinard_core.model.text import Redactor, secrets_in
from pinard_core.plugins import registry
from pinard_core.sandbox.environment import holds_servers_secrets
from pinard_core.system.service import cancel, retry_forever, woken

log = logging.getLogger(__name__)

_REQUEST_SECONDS = 5
# However many workers exit together.
_BETWEEN_REPORTS = 0.1
_EVICT_AGAIN_SECONDS = 300


async def run(home: Vignoble, membership: Membership) -> None:
    taken, access = f"`pinard host run` is running already in {home.root}.", membership.credential.access
    async with sole_host(home, "host.lock", if_taken=taken) as local:
        sessions = HostedSessions(home, local, access)
        log.info("Connecting to %s.", access.where)
        try:
            async with joining.connect(access, membership.vignoble, patient=True) as bus:
                await HostProcess(home, membership, bus, local, sessions).serve_forever()
        except Refused:
            await sessions.stop_all()
            raise Refused(
                "This host was removed, or has joined again elsewhere. Its workers are stopped, "
                f"and their workspaces stay in {sessions.workspaces}."
            ) from None


class HostProcess:
    def __init__(
        self, home: Vignoble, membership: Membership, bus: Bus, local: LocalHost, sessions: HostedSessions
    ) -> None:
        self._membership = membership
        self._bus = bus
        self._local = local
        self._sessions = sessions
        self._expiry = Expiry(home)
        self._redact = Redactor(secrets_in(home.env))
        self._orders: dict[str, asyncio.Task[None]] = {}
        self._launches: dict[str, asyncio.Task[None]] = {}
        self._evictions: dict[str, asyncio.Task[None]] = {}
        self._capacity = membership.capacity.but(agents=(), workspaces=str(sessions.workspaces))
        self._capacity = self._capacity.but(apart=not holds_servers_secrets(home.env))

    async def serve_forever(self) -> None:
        connection, credential = self._bus.connection, self._membership.credential
        try:
            async with connection.listen(self._bus.subjects.order(credential.principal, "*"), self._take):
                with connection.on_reconnect(self._sessions.news.set):
                    await self._report_forever()
        finally:
            await cancel(*self._orders.values(), *self._evictions.values(), *self._expiry.running)

    async def _report_forever(self) -> None:
        known: dict[str, AgentSettings] | None = None
        if obstacle := await self._local.obstacle():
            log.warning("%s", obstacle)
        self._capacity = self._capacity.but(confines=not obstacle)
        while True:
            briefing = await retry_forever(self._report)
            self._expiry.start_if_due(briefing.keep_logs)
            for id, moves in briefing.fenced.items():
                if id not in self._evictions:
                    _track(self._evictions, id, asyncio.create_task(self._evict(id, moves)))
            if briefing.agents != known:
                known = briefing.agents
                self._capacity = self._capacity.but(agents=await self._installed(known))
                name, agents = self._membership.credential.holder.name, ", ".join(self._capacity.agents)
                log.info("Serving %s as %s. Agents: %s.", self._membership.vignoble, name, agents or "none")
            else:
                await asyncio.sleep(_BETWEEN_REPORTS)
                await woken(self._sessions.news, briefing.beat_seconds)

    async def _report(self) -> orders.Briefing:
        sessions = self._sessions
        report = orders.Report(
            capacity=self._capacity, running=sessions.running, held=sessions.held, busy=tuple(self._orders)
        )
        return orders.Briefing.model_validate_json(
            await self._bus.ask_daemon(orders.REPORT, report, _REQUEST_SECONDS)
        )

    async def _installed(self, agents: dict[str, AgentSettings]) -> tuple[str, ...]:
        named, found = self._membership.capacity.agents, []
        for name in named or dict.fromkeys([*registry.names("agent"), *agents]):
            try:
                found.append(await self._local.choose_agent(name, agents))
            except UsageError as error:
                if named:
                    log.warning("%s", error)
        return tuple(found)

    def _take(self, message: Msg) -> None:
        kind = orders.ORDERS.get(message.subject.rpartition(".")[2])
        if not kind or not (order := decode(kind, message)) or order.id in self._orders:
            return
        # The daemon has given up on a launch by the time that it sends one of these.
        supersedes = isinstance(order, orders.Launch | orders.Stop | orders.Remove)
        earlier = self._launches.get(order.session.id) if supersedes else None
        _track(self._orders, order.id, task := asyncio.create_task(self._obey(order, earlier)))
        if isinstance(order, orders.Launch):
            _track(self._launches, order.session.id, task)

    async def _obey(self, order: orders.Order, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            earlier.cancel()
            await asyncio.wait([earlier])
        try:
            result = Result(text=to_json(await self._sessions.carry_out(order)).decode())
        except (PinardError, OSError) as error:
            result = Result.of(error if isinstance(error, PinardError) else PinardError(error))
            result = result.but(text=self._redact(result.text))
        except Exception:
            log.exception("Failed at %s for %s", order.verb, order.session.id)
            result = Result.of(PinardError("The host failed at that. Its log has the cause."))
        try:
            await self._answer(order, result)
        except Refused as too_large:
            await self._answer(order, Result.of(too_large))

    async def _answer(self, order: orders.Order, result: Result) -> None:
        answer = orders.Answer(order=order.id, result=result).encode()
        await retry_forever(partial(self._bus.connection.request, orders.ANSWER, answer, _REQUEST_SECONDS))

    async def _evict(self, id: str, moves: int) -> None:
        try:
            await self._sessions.evict(id, moves)
        except (PinardError, OSError) as error:
            log.warning("%s has moved away, and its workspace could not be cleared. %s", id, error)
            await asyncio.sleep(_EVICT_AGAIN_SECONDS)


def _track(tasks: dict[str, asyncio.Task[None]], key: str, task: asyncio.Task[None]) -> None:
    """Keep the task under that key until it is done, or another takes the key."""
    tasks[key] = task
    task.add_done_callback(lambda _: tasks.pop(key) if tasks.get(key) is task else None)
