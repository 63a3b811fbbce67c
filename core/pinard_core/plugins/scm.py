"""The `scm` slot: where merge requests live, are tested and are merged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pinard_core.config.schema import Config
from pinard_core.model.forge import FileChange, MergeResult, Pipeline, Proposal, Snapshot


@dataclass(frozen=True)
class ScmContext:
    """What an SCM plugin is built from. There is one plugin instance for each vigne."""

    config: Config
    vigne: str
    # The daemon's variables, secrets included.
    env: Mapping[str, str]
    # A folder of the plugin's own, kept across restarts.
    folder: Path
    # Where checkouts may go.
    workspaces: Path
    # Tells the daemon that this merge request is worth a look before the next poll.
    changed: Callable[[int], None]


class Scm(Protocol):
    """Every call is safe to repeat after a crash, and raises PinardError if it cannot tell."""

    async def push_url(self) -> str:
        """Where workers push, or "" if the forge sees their branches without a push."""

    async def open(self, proposal: Proposal) -> Snapshot:
        """The branch's open merge request, made if there is none."""

    async def snapshot(self, number: int) -> Snapshot: ...

    async def changes(self, number: int, commit: str) -> list[FileChange]: ...

    async def failure_log(self, pipeline: Pipeline) -> str:
        """The end of what failed, in at most 20,000 characters."""

    async def merge(self, number: int, commit: str, message: str) -> MergeResult:
        """Merge exactly that commit, or nothing."""

    async def release(self, number: int) -> None:
        """Its session has ended: stop any work for it. A restored session may ask about it again."""

    async def close(self) -> None:
        """The daemon is stopping."""
