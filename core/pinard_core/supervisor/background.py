"""Starting a supervisor that outlives its terminal. Run as a module, this is that supervisor."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError
from pinard_core.supervisor.components import Component
from pinard_core.system.service import announce_ready


def start(vignoble: Vignoble, show: Callable[[str], None]) -> int:
    """Start it, and return its pid once commands will be served. Until then, what it says is shown."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as ready:
        with os.fdopen(writing, "wb"):
            supervisor = Component.python("up", "pinard_core.supervisor.background", vignoble)
            child = supervisor.start(vignoble, writing, subprocess.PIPE)
        assert child.stdout
        # It closes this once it serves, and gives up by itself if that takes too long.
        for line in child.stdout:
            show(line.rstrip("\n"))
        if not ready.readline():
            child.wait()
            raise PinardError("Pinard did not start.")
    return child.pid


def _let_go() -> None:
    announce_ready()
    with Path(os.devnull).open("wb") as nowhere:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(nowhere.fileno(), stream.fileno())


if __name__ == "__main__":
    from pinard_core.supervisor.process import supervise

    try:
        supervise(Vignoble(Path(sys.argv[1])), print, _let_go)
    except (PinardError, OSError) as error:
        sys.exit(str(error))
