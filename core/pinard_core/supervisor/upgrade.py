"""Has a running supervisor start afresh: when the installed package has been replaced, or to read the env
file again.

It keeps its pid, terminal and environment, so this suits one in the foreground or under a service manager.
"""

import asyncio
import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pinard_core
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.supervisor import pids
from pinard_core.system import processes
from pinard_core.system.service import pauses

# Looked at, not watched: an installer may remove the whole environment, and every watch with it.
_LOOK_SECONDS = 1
_LONGEST_RETRY_SECONDS = 30
_CHECK_SECONDS = 120
_RECORD = "pinard-*.dist-info/RECORD"

_Stamps = frozenset[tuple[str, int, int, int]]

SIGNAL = signal.SIGUSR1
BEGUN = "Starting again, to read the new settings. Workers carry on."
READY = "Pinard is ready in"
_SECONDS = 120


class Upgraded(Exception):
    """Leaves the supervisor, to run the new code under the same pid."""


class Installation:
    """The package's files as they were when this was made."""

    def __init__(self) -> None:
        self._site = Path(pinard_core.__file__).parent.parent
        self._running = self._stamps()

    @property
    def installed(self) -> bool:
        """A checkout has no installer's record beside its code, and an edit there is no upgrade."""
        return bool(self._running)

    async def replaced(self, vignoble: Vignoble, say: Callable[[str], None]) -> None:
        """Return once other files are installed, have stopped changing, and are seen to work."""
        if not self.installed:
            await asyncio.Future()
        told = ""
        for pause in pauses(_LOOK_SECONDS, _LONGEST_RETRY_SECONDS):
            stamps = await self._settled()
            trouble = await _check_upgrade(vignoble)
            if self._stamps() != stamps:
                continue
            if not trouble:
                return
            if trouble != told:
                say(f"A new version is installed, but cannot run, so this one stays: {trouble}")
            told = trouble
            # A dependency may be still to come, which changes none of these files.
            await asyncio.sleep(pause)

    async def _settled(self) -> _Stamps:
        before = self._running
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            now = self._stamps()
            if now and now == before != self._running:
                return now
            before = now

    def _stamps(self) -> _Stamps:
        """Empty while there is no record, or files are vanishing."""
        with contextlib.suppress(OSError):
            if records := list(self._site.glob(_RECORD)):
                stats = {str(file): file.stat() for file in (*records, *self._site.glob("pinard_*/**/*.py"))}
                return frozenset((name, s.st_ino, s.st_size, s.st_mtime_ns) for name, s in stats.items())
        return frozenset()


async def _check_upgrade(vignoble: Vignoble) -> str:
    """Why the installed code cannot run here. Empty if it can."""
    argv = [sys.executable, "-P", "-m", "pinard_core.supervisor.rehearsal", str(vignoble.root)]
    try:
        done = await processes.run(argv, env=os.environ, within=_CHECK_SECONDS, cwd=vignoble.root)
    except PinardError as error:
        return str(error)
    return (done.errors.strip().rpartition("\n")[2] or f"status {done.code}") if done.code else ""


def renew(vignoble: Vignoble, show: Callable[[str], None]) -> None:
    """Return once it serves again. Its greeting, which names any component that does not, is shown."""
    log, deadline = vignoble.logs / f"{pids.UP}.log", time.monotonic() + _SECONDS
    start = log.stat().st_size if log.exists() else 0
    supervisor = pids.alive(vignoble).get(pids.UP)
    if supervisor:
        os.kill(supervisor.pid, SIGNAL)
    for pause in pauses(longest=0.1):
        written = log.read_bytes() if log.exists() else b""
        # A log that is shorter than it was has been rotated.
        said = written[start if len(written) >= start else 0 :].decode(errors="replace")
        if greeting := said.partition(BEGUN)[2].partition(READY)[2].partition("\n")[0]:
            show(READY + greeting)
            return
        if not (supervisor and supervisor.alive) or time.monotonic() > deadline:
            raise PinardError("Pinard did not start again. `pinard logs up` may say why.")
        time.sleep(pause)
