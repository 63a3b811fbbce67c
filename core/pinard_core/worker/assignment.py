"""What a host tells a worker.

A worker starts as a spare: `python -m pinard_core.worker FIFO`. It does its imports, then reads the FIFO to
its end. It gets one assignment as JSON, or nothing, and then it exits. Secrets thus reach it through no argv,
no variable of tmux's and no file.
"""

from pathlib import Path

from pydantic import Field

from pinard_core.host.interface import Job
from pinard_core.model.record import Record
from pinard_core.plugins.agent import AgentProfile
from pinard_core.sandbox.description import Sandbox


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
    def allows_anything(self) -> bool:
        """Whether the agent's every request would be allowed unasked."""
        vigne = self.job.vigne
        return (vigne.permissions == "auto" if vigne.permissions else self.confined) and not vigne.deny

    @property
    def launcher(self) -> Path:
        """The agent's `pinard`, which the worker writes."""
        return self.folder / "bin" / "pinard"
