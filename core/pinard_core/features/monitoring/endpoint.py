"""`/health` tries what a command needs. `/metrics` takes each label from the code, never from people."""

import asyncio
import collections
import contextlib
import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass

import psutil
from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from pinard_core.daemon.context import Daemon
from pinard_core.model.asks import Ask, kinds
from pinard_core.model.commands import Command, Result
from pinard_core.model.errors import PinardError
from pinard_core.model.health import Health
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Session, State
from pinard_core.system import disk_space, http_server

_BUS_SECONDS = 2
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 60)
_EXPOSITION = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(frozen=True)
class Checkup:
    # Why no command can be served, by what has failed: `bus` or `disk`.
    failures: dict[str, str]
    # What each component says of itself. These stop some of the work, and no restart mends them.
    components: list[Health]

    @property
    def report(self) -> dict[str, object]:
        problems = [
            {"component": health.component, "text": text}
            for health in self.components
            for text in health.problems.values()
        ]
        status = "failing" if self.failures else "degraded" if problems else "ok"
        return {"status": status, "failures": self.failures, "problems": problems}


async def examine(daemon: Daemon) -> Checkup:
    failures, components = {}, []
    if lack := await asyncio.to_thread(disk_space.lack, daemon.vignoble.state):
        failures["disk"] = lack
    try:
        async with asyncio.timeout(_BUS_SECONDS):
            components = await daemon.bus.health()
    except PinardError as error:
        failures["bus"] = daemon.redact(str(error))
    except TimeoutError:
        failures["bus"] = f"The bus has not answered in {_BUS_SECONDS} s."
    return Checkup(failures, components)


class Metrics:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._process = psutil.Process()
        self.registry = registry = CollectorRegistry()
        self._gauges: dict[str, Gauge] = {}
        self._commands = Counter("pinard_commands", "Commands served.", ["verb", "status"], registry=registry)
        self._seconds = Histogram(
            "pinard_command_seconds",
            "From the bus's receipt to the result.",
            buckets=_BUCKETS,
            registry=registry,
        )

    def count(self, command: Command, result: Result, seconds: float) -> None:
        self._commands.labels(command.verb, result.status).inc()
        self._seconds.observe(seconds)

    def measure(self, checkup: Checkup) -> None:
        self._measure_work()
        self._measure_process()
        store = self._daemon.store
        for check in ("bus", "disk"):
            self._set("healthy", "1 if that check passes.", check not in checkup.failures, check=check)
        problems = sum(len(health.problems) for health in checkup.components)
        self._set("problems", "Problems that components report.", problems)
        self._set("unpublished_changes", "Saved changes that wait for the bus.", store.unpublished.qsize())
        self._set("damaged_records", "The daemon's files that cannot be read.", len(store.disk.damaged))
        self._set("disk_free_bytes", "Room for .state.", shutil.disk_usage(self._daemon.vignoble.state).free)

    def _measure_work(self) -> None:
        states = collections.Counter(session.state for session in self._daemon.store.live(Session).values())
        for state in State:
            if state not in (State.DONE, State.TERMINATED):
                self._set("sessions", "Live sessions.", states[state], state=state.value)
        asks = self._daemon.store.live(Ask).values()
        open_asks = collections.Counter(ask.kind for ask in asks)
        for kind in kinds():
            self._set("open_asks", "Asks that wait for a person.", open_asks[kind], kind=kind)
        oldest = max(((utc_now() - ask.created_at).total_seconds() for ask in asks), default=0)
        self._set("oldest_ask_seconds", "How long the oldest open ask has waited.", oldest)

    def _measure_process(self) -> None:
        # The library's own collector reads /proc, which macOS lacks.
        process = self._process
        self._set("daemon_tasks", "The daemon's asyncio tasks.", len(asyncio.all_tasks()))
        self._set("daemon_open_fds", "The daemon's open descriptors.", process.num_fds())
        self._set("daemon_memory_bytes", "The daemon's resident memory.", process.memory_info().rss)
        self._set("daemon_cpu_seconds", "The daemon's processor time.", sum(process.cpu_times()[:2]))
        self._set("daemon_start_time_seconds", "When the daemon started.", process.create_time())

    def _set(self, name: str, meaning: str, value: float, **labels: str) -> None:
        if name not in self._gauges:
            self._gauges[name] = Gauge(f"pinard_{name}", meaning, list(labels), registry=self.registry)
        (self._gauges[name].labels(**labels) if labels else self._gauges[name]).set(value)


@contextlib.asynccontextmanager
async def listening(daemon: Daemon, bind: str, port: int) -> AsyncIterator[None]:
    metrics = Metrics(daemon)

    async def answer(request: web.BaseRequest) -> web.Response:
        path = request.path.rstrip("/")
        if request.method not in ("GET", "HEAD") or path not in ("/health", "/metrics"):
            return web.Response(status=404, text="GET /health or /metrics.\n")
        checkup = await examine(daemon)
        if path == "/health":
            return web.json_response(checkup.report, status=503 if checkup.failures else 200)
        metrics.measure(checkup)
        return web.Response(body=generate_latest(metrics.registry), headers={"Content-Type": _EXPOSITION})

    advice = "Free it, or change `monitoring` in vignes.yaml."
    async with http_server.opened("Monitoring", bind, port, answer, advice):
        daemon.on_served.append(metrics.count)
        try:
            yield
        finally:
            daemon.on_served.remove(metrics.count)
