"""What a confined program can see, and the bubblewrap command line that makes it so. No I/O."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pinard_core.model.record import Record

TMP = Path("/tmp")
PYTHON = Path(sys.executable).resolve()
LAUNCHER = Path(__file__).resolve().with_name("launcher.py")
_APART = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net", "--unshare-cgroup-try"),
    # Under root, it would otherwise keep the right to undo its mounts.
    *("--cap-drop", "ALL"),
    # The whole namespace ends with bubblewrap, so no process can hide from a stop.
    "--die-with-parent",
    *("--proc", "/proc", "--dev", "/dev"),
)

# Of two at one path, the later wins.
Kind = Literal["link", "empty", "read", "write", "home", "overlay", "hide", "hide_file"]
_ORDER: tuple[Kind, ...] = ("link", "empty", "read", "write", "home", "overlay", "hide", "hide_file")
_SHOWING = ("read", "write")


class Sandbox(Record):
    """What is not listed does not exist inside. A path that does not exist outside is skipped."""

    program: Path
    # Writable, and where programs start.
    workspace: Path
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


@dataclass(frozen=True)
class Mount:
    kind: Kind
    # With no link on the way, so that nothing has a second name by which it is not hidden.
    path: Path
    # What a link says, the folder that stands in for this one, or the one that holds an overlay's changes.
    source: str = ""


def within(path: Path, folder: Path) -> bool:
    """As `is_relative_to`, which is ten times slower."""
    return path.parts[: len(folder.parts)] == folder.parts


def needed(mounts: Sequence[Mount]) -> list[Mount]:
    """Outermost first, without those that would change nothing."""
    kept: list[Mount] = []
    for mount in sorted(set(mounts), key=lambda one: (one.path.parts, _ORDER.index(one.kind))):
        around = next((one.kind for one in reversed(kept) if within(mount.path, one.path)), None)
        if mount.kind in ("link", "read"):
            wanted = around not in _SHOWING
        else:
            wanted = around in _SHOWING or mount.kind not in ("hide", "hide_file")
        if wanted:
            kept.append(mount)
    return kept


def command_line(program: Path, mounts: Sequence[Mount], cwd: Path, argv: Sequence[str | Path]) -> list[str]:
    """Whoever runs it gives it a session of its own, so it has no terminal to type into."""
    words = [word for mount in mounts for word in _words(mount)]
    last = ("--remount-ro", "/", "--setenv", "TMPDIR", TMP, "--chdir", cwd)
    return [*map(str, (program, *_APART, *words, *last, "--", *argv))]


def _words(mount: Mount) -> tuple[str | Path, ...]:
    match mount.kind:
        case "link":
            return "--symlink", mount.source, mount.path
        case "read":
            return "--ro-bind", mount.source or mount.path, mount.path
        case "write" | "home":
            return "--bind", mount.source or mount.path, mount.path
        case "overlay":
            changes = Path(mount.source)
            return "--overlay-src", mount.path, "--overlay", changes / "files", changes / "work", mount.path
        case "empty" | "hide":
            return "--tmpfs", mount.path
        case "hide_file":
            return "--ro-bind", "/dev/null", mount.path
