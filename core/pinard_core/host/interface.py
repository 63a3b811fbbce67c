"""What the daemon may ask of a machine. Only records cross it, so a host can be another machine."""

from enum import Enum, auto
from typing import Protocol

from pinard_core.config.schema import AgentSettings, Shared, Vigne
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.diffs import Diff, DiffPart
from pinard_core.model.workspaces.removal import Removed
from pinard_core.model.workspaces.rewinds import Moved, Rewind
from pinard_core.worker.session.assignment import Job


class ShellCommand(Record):
    """A schedule's `command`."""

    name: str
    line: str
    # For its `pass_env`.
    settings: Shared
    timeout_seconds: float


class Ran(Record):
    code: int
    # Its end, fit to be shown.
    output: str


class Liveness(Enum):
    ALIVE = auto()
    DEAD = auto()
    # Stopped on purpose, as `pinard down` does, or never started.
    STOPPED = auto()
    UNKNOWN = auto()


class Host(Protocol):
    """A machine. Each call is safe to repeat after a crash, and raises PinardError with cause and fix."""

    async def choose_agent(self, name: str, agents: dict[str, AgentSettings]) -> str:
        """The agent of that name, or with no name the first one installed. Refuses one that cannot run."""

    async def obstacle(self) -> str:
        """Why this machine cannot confine agents, with the fix, or "" if it can."""

    def follow(self, session: Session, vigne: Vigne | None) -> Session:
        """The session with today's paths if its workspace or its project was moved, or else itself."""

    async def place(self, session: Session, vigne: Vigne) -> str:
        """The folder for its workspace: a prepared one if it has none yet and one is ready, or else its own.

        The caller saves that in the session before the launch.
        """

    async def launch(self, job: Job) -> int:
        """Run the worker of `job.session.launch`, and return its pid.

        It makes the workspace if need be, with any work that `remove` saved. It adopts this launch's worker
        if that runs already, and first stops whatever an earlier launch left.
        """

    async def probe(self, session: Session) -> Liveness: ...

    async def exited(self, session: Session) -> None:
        """Return as soon as the worker is not running."""

    async def stop(self, session: Session) -> None:
        """Return once the worker, its agent and every process that they started are gone."""

    async def remove(self, session: Session, vigne: Vigne) -> Removed:
        """Save all that exists only in the workspace, then remove it.

        The ref is "" if the target branch has everything. If saving fails, nothing is removed.
        """

    async def diff(self, session: Session, vigne: Vigne, part: DiffPart) -> Diff:
        """A part of the session's work so far, redacted, whether or not it still has a workspace."""

    async def rewind(self, session: Session, git_env: dict[str, str], rewind: Rewind) -> Moved:
        """Move a stopped session's workspace and branch by a checkpoint, and leave its agent word of it.

        With a `transfer`, give its work to a person, or move it to what they hand back.
        """

    async def touched(self, session: Session, vigne: Vigne) -> list[str]:
        """The paths that the session's commits change, against its target."""

    async def files(self, vigne: Vigne) -> list[str]:
        """The paths that the project's own repository tracks."""

    async def conflicts(self, one: Session, other: Session, vigne: Vigne) -> list[str]:
        """The paths that a trial merge of their commits leaves in conflict. It touches no workspace."""

    async def run_command(self, command: ShellCommand) -> Ran:
        """Run it in the vignoble's folder. It is the one call that a repeat runs again. A cancel stops it."""

    async def stop_command(self, name: str) -> None:
        """Stop what a daemon that died left running of that command."""
