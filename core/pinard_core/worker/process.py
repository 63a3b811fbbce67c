"""A worker's process: get ready as a spare, then serve the assignment that arrives on its FIFO."""

import asyncio
import contextlib
import logging
import logging.handlers
import os
import signal
from collections.abc import Callable
from functools import partial

from pinard_core.bus.panes import HINT
from pinard_core.config import agent_mark
from pinard_core.model import events, messages
from pinard_core.model.limits import KB, MB
from pinard_core.model.record import Record
from pinard_core.model.text import Redactor
from pinard_core.system import logs
from pinard_core.system.service import in_background, readable
from pinard_core.worker.acp import agent, transcript, updates
from pinard_core.worker.forking import become_worker
from pinard_core.worker.life import Worker
from pinard_core.worker.session import journal
from pinard_core.worker.session.assignment import Assignment


def receive(fifo: str) -> bytes:
    """The assignment, or nothing if the daemon has gone or no longer wants this spare."""
    try:
        # A plain open would wait for ever if the daemon died while this process was starting.
        descriptor = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        return b""
    os.set_blocking(descriptor, True)
    with os.fdopen(descriptor, "rb") as pipe:
        return pipe.read()


def warm_up() -> None:
    """Build the records' validators now, or the first use of each would do so while someone waits."""
    for module in (events, messages, agent, journal, transcript, updates):
        for kind in vars(module).values():
            if isinstance(kind, type) and issubclass(kind, Record) and not issubclass(kind, events.Told):
                kind.model_rebuild()
    Assignment.model_rebuild()


def _log_to(assignment: Assignment) -> None:
    assignment.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    file = logging.handlers.RotatingFileHandler(assignment.folder / "worker.log", "a", 5 * MB, 1, "utf-8")
    logs.set_up(file, Redactor(assignment.secrets), as_json=assignment.job.json_logs)


async def _follow(holder: int, on_key: Callable[[], None], stop: asyncio.Event) -> None:
    """A terminal's signals go to the pane's holder. It sends a line for each key, and ends with the pane."""
    with contextlib.suppress(OSError):
        await readable(holder)
        while os.read(holder, KB):
            on_key()
            await readable(holder)
    stop.set()


async def _serve(assignment: Assignment, holder: int | None) -> None:
    loop, stop, worker = asyncio.get_running_loop(), asyncio.Event(), Worker(assignment)
    on_key = partial(worker.pane.note, f"\nThe worker goes on. {HINT}")
    for number in (signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, stop.set)
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        loop.add_signal_handler(number, on_key)
    async with in_background(*([] if holder is None else [_follow(holder, on_key, stop)])):
        await worker.run(stop)


def main() -> None:
    birth = become_worker()
    if given := receive(birth.fifo):
        assignment = Assignment.model_validate_json(given)
        agent_mark.take(assignment.agent_env)
        _log_to(assignment)
        with logs.about(session=assignment.job.session.id):
            asyncio.run(_serve(assignment, birth.holder))
