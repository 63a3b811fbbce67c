"""The `runtime` slot: where a worker's process runs. A plugin is built from the Vignoble."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from pinard_core.model.sessions import Session


class Runtime(Protocol):
    """Starts workers' processes, and lets a person watch them."""

    async def start(self, argv: Sequence[str], env: Mapping[str, str], output: Path) -> int:
        """Run a program that outlives the caller and its process group, and return its pid.

        `env` holds no secret. What it prints goes to `output`, unless the runtime has a screen for it.
        """

    async def label(self, pid: int, name: str) -> None:
        """Show that program under a session's name."""

    async def attach_command(self, pid: int, output: Path) -> list[str]:
        """Return the command that a person runs to watch that program."""


@runtime_checkable
class ConductorLayout(Protocol):
    """Optional, for a runtime that shows the conductors together. Any other labels them like workers."""

    async def seat(self, pid: int, parcelle: str) -> None:
        """Show that program as the parcelle's maître or, given no parcelle, as the régisseur."""


async def show(runtime: Runtime, pid: int, session: Session) -> None:
    if session.conducts and isinstance(runtime, ConductorLayout):
        await runtime.seat(pid, session.parcelle if session.post == "maitre" else "")
    else:
        await runtime.label(pid, session.id)
