"""What a host tells a worker.

A worker starts as a spare, which reads a FIFO to its end. It gets one assignment as JSON, or nothing, and
then it exits. Secrets thus reach it through no argv, no variable of tmux's, no file and no fork server.
"""

from pathlib import Path

from pydantic import Field

from pinard_core.bus.auth.access import Access
from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.schema import AgentSettings, Vigne
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session
from pinard_core.sandbox.description import Sandbox

# In a session's own folder. Among its attachments, an agent may read them and not write.
OTHER_PROJECTS = "attachments/projects"


class OtherProject(Record):
    """A project that the agent may read besides its own."""

    name: str
    repository: Path
    commit: str


class Job(Record):
    """All that it takes to run a session's worker."""

    session: Session
    vigne: Vigne
    agent: AgentSettings
    other_projects: tuple[OtherProject, ...] = ()
    # Limited to this session.
    access: Access
    # What Pinard's own git calls need to reach the forge.
    git_env: dict[str, str] = Field(default={}, repr=False)
    # If so, the worker asks the daemon for it again before each use.
    git_env_expires: bool = False
    json_logs: bool = False
    # What its set-up may reach besides `network`. The agent asks each time, so that a grant can be revoked.
    granted_hosts: tuple[str, ...] = ()


class Assignment(Record):
    job: Job
    # The session's own folder, kept across launches and after the session ends: journal, log, attachments.
    folder: Path
    # With the user's settings applied, and its program as an absolute path.
    profile: AgentProfile
    # The agent's whole environment.
    agent_env: dict[str, str] = Field(repr=False)
    # The whole environment of the worker's own git calls.
    git_env: dict[str, str] = Field(repr=False)
    # Values to hide in everything that the worker publishes.
    secrets: tuple[str, ...] = Field(default=(), repr=False)
    # Of its git calls and `post_create`. The agent's own is this and a little more.
    sandbox: Sandbox | None = None
    # The machine is the boundary: a host, under `sandbox: outer`.
    outer: bool = False

    @property
    def confined(self) -> bool:
        return self.outer or self.sandbox is not None

    @property
    def agents_folder(self) -> Path:
        return self.folder / "agent"

    @property
    def socket(self) -> Path:
        return self.folder / "tools.sock"

    @property
    def attachments(self) -> Path:
        return self.folder.resolve() / "attachments"

    def folder_of(self, other: OtherProject) -> Path:
        return self.folder.resolve() / OTHER_PROJECTS / other.name

    @property
    def runs_freely(self) -> bool:
        """Whether the agent's commands and edits are allowed unasked, unless `deny` refuses them."""
        permissions = self.job.vigne.permissions
        return not self.job.session.reads_only and (permissions == "auto" if permissions else self.confined)

    @property
    def allows_anything(self) -> bool:
        """Whether the agent's every request would be allowed unasked."""
        return self.runs_freely and not self.job.vigne.deny

    @property
    def launcher(self) -> Path:
        """The agent's `pinard`, which the worker writes."""
        return self.folder / "bin" / "pinard"
