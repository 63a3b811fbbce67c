"""What a vignoble needs running."""

import os
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Protocol

from pinard_core.bus.credentials import DAEMON
from pinard_core.config.vignoble import Vignoble
from pinard_core.system.service import READY_FD

BUS = "bus"


class Provided(Protocol):
    """What an entry point in the group `pinard.components` names. It must be light to import."""

    # Run as `python -P -m MODULE ROOT`. It calls `service.announce_ready` once it serves, and exits with
    # status 2, after a line that says why, if a person must mend its settings.
    module: str

    def wanted(self, vignoble: Vignoble) -> bool: ...


@dataclass(frozen=True)
class Component:
    name: str
    command: list[str]

    @classmethod
    def python(cls, name: str, module: str, vignoble: Vignoble) -> "Component":
        # With -P, no file in the vignoble's folder can shadow a module.
        return cls(name, [sys.executable, "-P", "-m", module, str(vignoble.root)])

    def start(self, vignoble: Vignoble, ready: int, output: int) -> subprocess.Popen[str]:
        """Start it with the descriptor on which it says that it serves, and the one for its output."""
        return subprocess.Popen(
            self.command,
            cwd=vignoble.root,
            env=os.environ | {READY_FD: str(ready), "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            errors="replace",
            pass_fds=[ready],
            # Ctrl-C then reaches only the supervisor, which stops the bus last.
            start_new_session=True,
        )


def daemon(vignoble: Vignoble) -> Component:
    return Component.python(DAEMON, "pinard_core.app.daemon", vignoble)


def offers(vignoble: Vignoble) -> dict[str, Provided]:
    """Other packages' components, where they are wanted."""
    found: dict[str, Provided] = {
        entry.name: entry.load() for entry in entry_points(group="pinard.components")
    }
    return {name: offer for name, offer in found.items() if offer.wanted(vignoble)}


def provided(vignoble: Vignoble) -> list[Component]:
    return [Component.python(name, offer.module, vignoble) for name, offer in offers(vignoble).items()]
