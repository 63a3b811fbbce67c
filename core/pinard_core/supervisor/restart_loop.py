"""Keeps one component running: its process and output, when to start it again, and how to tell of its end."""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable, Iterator

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import KB, backoff
from pinard_core.model.text import clip
from pinard_core.supervisor import pids
from pinard_core.supervisor.components import Component
from pinard_core.supervisor.output import Log, Notices
from pinard_core.system import processes

# The exit status by which a component says that a person must mend its settings.
MISCONFIGURED = 2
# A run of this length was no failure to start.
STEADY_SECONDS = 3

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 5
_MISCONFIGURED_PAUSE = 30
GRACE_SECONDS = 5
_LONGEST_LINE = 64 * KB


def pause(status: int | None, failures: int) -> float:
    """`failures` counts the short runs in a row before this one."""
    if status == MISCONFIGURED:
        return _MISCONFIGURED_PAUSE
    return backoff(_FIRST_PAUSE, _LONGEST_PAUSE, failures - 1) if failures else 0


def exit_message(name: str, status: int | None, last_line: str) -> str:
    """With no status, it could not be started at all."""
    if status is None:
        return f"The {name} cannot be started: {last_line}"
    if status == MISCONFIGURED:
        return f"The {name} cannot run, and is tried every {_MISCONFIGURED_PAUSE} s: {last_line}"
    if status < 0:
        return f"The {name} was ended by signal {-status}. Starting it again."
    return f"The {name} exited with status {status}, and starts again. Its last line: {last_line or 'none'}"


class RestartLoop:
    def __init__(
        self,
        vignoble: Vignoble,
        component: Component,
        notices: Notices,
        before_restart: Callable[[], Awaitable[None]] | None = None,
        copy: Log | None = None,
    ) -> None:
        self._vignoble = vignoble
        self._component = component
        self._notices = notices
        self._before_restart = before_restart
        self._log = Log(vignoble, component.name, copy)
        self._last_exit_message = ""
        self.name = component.name
        self.serving = asyncio.Event()
        # It has served, or failed to.
        self.settled = asyncio.Event()

    @property
    def last_line(self) -> str:
        return clip(self._log.last_line, 500)

    async def keep(self) -> None:
        with contextlib.closing(self._log):
            failures = 0
            while True:
                began = time.monotonic()
                status = await self._run_once()
                if time.monotonic() - began >= STEADY_SECONDS:
                    failures, self._last_exit_message = 0, ""
                self._report_exit(status)
                await asyncio.sleep(pause(status, failures))
                failures += 1

    async def _run_once(self) -> int | None:
        self._log.last_line = ""
        try:
            if self._before_restart and self.settled.is_set():
                await self._before_restart()
            return await _run_child(self._vignoble, self._component, self._log.write, self._serves)
        except (OSError, PinardError) as error:
            self._log.write(str(error))
            return None
        finally:
            self.serving.clear()

    def _serves(self) -> None:
        if self._last_exit_message:
            self._notices.say(f"The {self.name} is back.")
        self._last_exit_message = ""
        self.serving.set()
        self.settled.set()

    def _report_exit(self, status: int | None) -> None:
        message = exit_message(self.name, status, self.last_line)
        if message != self._last_exit_message:
            self._notices.say(message)
        self._last_exit_message = message
        self.settled.set()


async def _run_child(
    vignoble: Vignoble, component: Component, on_line: Callable[[str], None], on_ready: Callable[[], None]
) -> int:
    """Run it, and return its exit status. A cancel stops it, but not its children: they may be workers."""
    with _pipe(on_line) as output, _pipe(lambda _: on_ready()) as ready:
        child = component.start(vignoble, ready, output)
        if process := processes.Process.find(child.pid):
            try:
                pids.record(vignoble, component.name, child.pid)
                await process.exited()
            finally:
                await processes.stop([process], GRACE_SECONDS)
                child.wait()
                pids.forget(vignoble, component.name)
        return child.wait()


@contextlib.contextmanager
def _pipe(on_line: Callable[[str], None]) -> Iterator[int]:
    """A pipe's writing end. Nothing waits for the pipe to close, as a grandchild may hold it open."""
    loop, (reading, writing) = asyncio.get_running_loop(), os.pipe()
    os.set_blocking(reading, False)
    unfinished = b""

    def read() -> None:
        nonlocal unfinished
        with contextlib.suppress(BlockingIOError):
            *lines, unfinished = (unfinished + os.read(reading, _LONGEST_LINE)).split(b"\n")
            if len(unfinished) >= _LONGEST_LINE:
                lines, unfinished = [*lines, unfinished], b""
            for line in lines:
                on_line(line.decode(errors="replace"))

    loop.add_reader(reading, read)
    try:
        yield writing
    finally:
        loop.remove_reader(reading)
        read()
        if unfinished:
            on_line(unfinished.decode(errors="replace"))
        os.close(reading)
        os.close(writing)
