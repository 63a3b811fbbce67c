"""The daemon's figures. Every label's values come from the code, never from a name that people choose."""

import asyncio
import shutil
from collections import Counter as Tally

import psutil
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from pinard_core.daemon.context import Daemon
from pinard_core.features.monitoring.checkup import Checkup
from pinard_core.model.asks import Ask, kinds
from pinard_core.model.commands import Command, Result
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Session, State

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 60)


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
        states = Tally(session.state for session in self._daemon.store.live(Session).values())
        for state in State:
            if state not in (State.DONE, State.TERMINATED):
                self._set("sessions", "Live sessions.", states[state], state=state.value)
        asks = self._daemon.store.live(Ask).values()
        open_asks = Tally(ask.kind for ask in asks)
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
