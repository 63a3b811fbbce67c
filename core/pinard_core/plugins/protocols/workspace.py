"""The `workspace` slot: the folder that a session works in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from pinard_core.config.schema import Vigne
from pinard_core.git.runner import Git
from pinard_core.model.sessions import Session


@dataclass(frozen=True)
class WorkspaceContext:
    """What a workspace plugin is built from, for one session."""

    session: Session
    vigne: Vigne
    # At the vigne's repository.
    git: Git
    # The whole environment of `post_create`.
    env: Mapping[str, str]
    # The session's own folder, outside the workspace and kept after it.
    folder: Path
    # What git needs to reach the forge. Only calls that do so get it.
    forge_env: Mapping[str, str] = field(default_factory=dict, repr=False)


class Workspace(Protocol):
    """Makes and removes one session's folder. Each call mends what an earlier one left when it was killed."""

    async def create(self) -> None:
        """Make and prepare the workspace unless it is there, with any work that `remove` saved."""

    async def remove(self) -> str:
        """Save the work that the target branch lacks, then remove the workspace. Returns the ref, or ""."""
