"""Keeps one component running: when to start it again, and how to tell of its end."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import backoff
from pinard_core.model.text import clip
from pinard_core.supervisor import child
from pinard_core.supervisor.components import Component
from pinard_core.supervisor.output import Log, Voice

# The exit status by which a component says that a person must mend its settings.
MISCONFIGURED = 2
# A run of this length was no failure to start.
STEADY_SECONDS = 3

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 5
_MISCONFIGURED_PAUSE = 30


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
        voice: Voice,
        before_restart: Callable[[], Awaitable[None]] | None = None,
        copy: Log | None = None,
    ) -> None:
        self._vignoble = vignoble
        self._component = component
        self._voice = voice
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
                self._mourn(status)
                await asyncio.sleep(pause(status, failures))
                failures += 1

    async def _run_once(self) -> int | None:
        self._log.last_line = ""
        try:
            if self._before_restart and self.settled.is_set():
                await self._before_restart()
            return await child.run(self._vignoble, self._component, self._log.write, self._serves)
        except (OSError, PinardError) as error:
            self._log.write(str(error))
            return None
        finally:
            self.serving.clear()

    def _serves(self) -> None:
        if self._last_exit_message:
            self._voice.say(f"The {self.name} is back.")
        self._last_exit_message = ""
        self.serving.set()
        self.settled.set()

    def _mourn(self, status: int | None) -> None:
        message = exit_message(self.name, status, self.last_line)
        if message != self._last_exit_message:
            self._voice.say(message)
        self._last_exit_message = message
        self.settled.set()
