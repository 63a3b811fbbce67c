"""Hears hosts, and knows which are in touch."""

import asyncio
import logging
import time

from pinard_core.bus import permissions, remote_proxy
from pinard_core.bus.connection import Msg
from pinard_core.config.schema import AgentSettings
from pinard_core.daemon.context import Daemon
from pinard_core.host.orders import ANSWER, REPORT, Answer, Briefing, Report
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import RateLimit
from pinard_core.model.record import Stored
from pinard_core.model.remote.enrolment import Enrolment, holder_of
from pinard_core.model.remote.hosts import Machine
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change
from pinard_core.system.service import woken

log = logging.getLogger(__name__)

_BEATS = 6
_REQUESTS_A_MINUTE = 12_000


class HostHeartbeats:
    """Serves hosts' requests. A host's credential reaches nothing else."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._links = daemon.host.links
        self._rate = RateLimit(_REQUESTS_A_MINUTE)

    async def serve_forever(self) -> None:
        """Serve requests in the order that they came, so that no report overtakes an answer."""
        bus, requests = self._daemon.bus, asyncio.Queue[Msg]()

        def take(message: Msg) -> None:
            principal, _ = bus.subjects.sender_in(message.subject)
            own_replies = permissions.for_host(bus.subjects, principal).reply_prefix + "."
            # One past the rate gets no answer, and its host tries again.
            if message.reply.startswith(own_replies) and remote_proxy.within(
                self._rate, principal, time.monotonic()
            ):
                requests.put_nowait(message)

        async with bus.connection.listen(bus.subjects.host("*") + ".*", take):
            while True:
                message = await requests.get()
                try:
                    await bus.connection.announce(message.reply, (await self._serve(message)).encode())
                except Exception:
                    # Nothing that another machine sends may stop the daemon.
                    log.exception("Failed at a request on %s", message.subject)

    async def _serve(self, message: Msg) -> Result:
        principal, wanted = self._daemon.bus.subjects.sender_in(message.subject)
        try:
            host = holder_of(self._daemon.store.get(Enrolment, principal)).name
        except PinardError as error:
            return Result.of(error)
        if wanted == REPORT:
            return Result(
                text=(await self._hear(host, Report.model_validate_json(message.data))).model_dump_json()
            )
        if wanted == ANSWER:
            self._links.take_answer(host, Answer.model_validate_json(message.data))
        return Result(text="")

    async def _hear(self, host: str, report: Report) -> Briefing:
        daemon, machine = self._daemon, self._links.machines[host]
        if (machine.connected, machine.capacity) != (True, report.capacity):
            with daemon.store.change() as change:
                since = machine.since if machine.connected else change.now
                change.save(machine.but(connected=True, since=since, capacity=report.capacity))
                _follow_folder(change, host, report)
                if machine.status == "cut_off":
                    change.notify(f"The host {host} is back.")
        await self._links.take_report(host, report)
        return Briefing(
            beat_seconds=daemon.config.host_seconds / _BEATS,
            agents={
                name: AgentSettings(command=agent.command) for name, agent in daemon.config.agents.items()
            },
            keep_logs=daemon.config.retention.logs,
            fenced={id: times for id, times in report.held.items() if not self._holds(host, id, times)},
        )

    def _holds(self, host: str, id: str, times: int) -> bool:
        session = self._daemon.store.get(Session, id)
        return session is not None and (session.host, session.moves) == (host, times)


async def mind_silences(daemon: Daemon) -> None:
    links, connection, stirred = daemon.host.links, daemon.bus.connection, asyncio.Event()
    listening_since = time.monotonic()

    def notice(record: Stored) -> None:
        if isinstance(record, Machine):
            stirred.set()

    def reconnected() -> None:
        nonlocal listening_since
        listening_since = time.monotonic()

    daemon.store.listeners.append(notice)
    with connection.on_reconnect(reconnected):
        while True:
            limit, now = daemon.config.host_seconds, time.monotonic()
            beat = limit / _BEATS
            watched = [machine for machine in links.machines.values() if machine.connected]
            await woken(stirred, beat if watched else None)
            # With the bus down, or after a pause of its own, it is the daemon that was deaf.
            if not connection.connected or time.monotonic() - now > 2 * beat:
                listening_since = time.monotonic()
            for machine in list(links.machines.values()):
                if machine.connected and now - max(links.heard(machine.id), listening_since) > limit:
                    with daemon.store.change() as change:
                        change.save(machine.but(connected=False, since=change.now))
                        change.notify(f"The host {machine.id} is cut off.", "warning")


def _follow_folder(change: Change, host: str, report: Report) -> None:
    """A machine that takes a host's place keeps that host's sessions in a folder of its own."""
    for session in change.live(Session).values():
        if session.host == host and session.id not in report.held:
            name = session.workspace.rpartition("/")[2]
            change.save(session.but(workspace=f"{report.capacity.workspaces}/{name}"))
