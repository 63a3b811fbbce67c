"""What a confined program can see and reach."""

import sys
from pathlib import Path

from pinard_core.model.record import Record

PYTHON = Path(sys.executable).resolve()
LAUNCHER = Path(__file__).resolve().with_name("launcher.py")


class Sandbox(Record):
    """One sandbox. What is not listed does not exist inside. A path that is missing outside is skipped."""

    program: Path
    # Where programs start. It is writable, unless `reads_only`.
    workspace: Path
    reads_only: bool = False
    # The vigne's, which is out of reach.
    repository: Path
    home: Path
    # Stands in for `home`. With none, an empty folder does, for as long as the program runs.
    own_home: Path | None = None
    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    # Kept out of sight even within a folder that is shown.
    hide: tuple[Path, ...] = ()
    # Within `home`. A file is copied to `own_home`, since agents rewrite theirs, and a folder is read.
    settings: tuple[Path, ...] = ()
    # Where the user keeps a part of the home, if a variable has moved it. Inside, it is in its usual place.
    moved: dict[Path, Path] = {}
    # The entries of `network` that its proxy lets through.
    hosts: tuple[str, ...] = ()
    # Whether the machine can lay a folder that is written over one that is only read.
    overlays: bool = False
    # Whether it starts with what the user has downloaded. Its own changes to that stay its own.
    warm: bool = True

    @property
    def mounts(self) -> bool:
        """Whether it has a file system and a loopback of its own, which only bubblewrap gives."""
        return self.program.name != "srt"

    def original(self, name: Path) -> Path:
        """Where the user has that file of the home."""
        found = (
            place / name.relative_to(part) for part, place in self.moved.items() if name.is_relative_to(part)
        )
        return next(found, self.home / name)

    @property
    def caches(self) -> Path | None:
        """Where those changes are kept."""
        return self.own_home and self.own_home.with_name("caches")
