"""Has a running supervisor start afresh, and so read the env file again.

It keeps its pid, terminal and environment, so this suits one in the foreground or under a service manager.
"""

import os
import signal
import time
from collections.abc import Callable

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.supervisor import pids
from pinard_core.system.service import pauses

SIGNAL = signal.SIGUSR1
BEGUN = "Starting again, to read the new settings. Workers carry on."
READY = "Pinard is ready in"
_SECONDS = 120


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
