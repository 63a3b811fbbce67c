"""Confining on Linux: from a sandbox's description to bubblewrap's mounts and command line."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from pinard_core.model.errors import PinardError
from pinard_core.sandbox import toolchains
from pinard_core.sandbox.description import Sandbox
from pinard_core.sandbox.home import cleared

_TRIAL_SECONDS = 15
_MOST_LINKS = 40
_TMP = Path("/tmp")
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


@dataclass(frozen=True)
class Mount:
    kind: Kind
    # With no link on the way, so that nothing has a second name by which it is not hidden.
    path: Path
    # What a link says, the folder that stands in for this one, or the one that holds an overlay's changes.
    source: str = ""


def command_line(sandbox: Sandbox, argv: Sequence[str | Path]) -> list[str]:
    """The command that confines `argv`. Run it in a session of its own, so it has no terminal to type in."""
    mounts = needed(_mounts(sandbox))
    if sandbox.own_home:
        home = sandbox.home.resolve()
        # bubblewrap makes its mount points from outside.
        for mount in mounts:
            if _within(mount.path, home):
                cleared(sandbox.own_home, mount.path.relative_to(home))
            if mount.kind == "overlay":
                _make_layers(Path(mount.source))
    return _spelled(sandbox.program, mounts, sandbox.workspace, argv)


@cache
def can_overlay(program: Path, place: Path) -> bool:
    """Whether an overlay can keep its changes there. It takes bubblewrap 0.11 and a fit file system."""
    try:
        with tempfile.TemporaryDirectory(dir=place, ignore_cleanup_errors=True) as changes:
            mounts = [Mount("read", Path("/")), Mount("overlay", Path(__file__).resolve().parent, changes)]
            _make_layers(Path(changes))
            trial = _spelled(program, mounts, Path("/"), ["/bin/sh", "-c", ":"])
            return not subprocess.run(trial, capture_output=True, timeout=_TRIAL_SECONDS).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def needed(mounts: Sequence[Mount]) -> list[Mount]:
    """Outermost first, without those that would change nothing."""
    kept: list[Mount] = []
    # Those kept that lie around the mount in hand, outermost first.
    outer: list[Mount] = []
    for mount in sorted(set(mounts), key=lambda one: (one.path.parts, _ORDER.index(one.kind))):
        while outer and not _within(mount.path, outer[-1].path):
            outer.pop()
        around = outer[-1].kind if outer else None
        if mount.kind in ("link", "read"):
            wanted = around not in _SHOWING
        else:
            wanted = around in _SHOWING or mount.kind not in ("hide", "hide_file")
        if wanted:
            kept.append(mount)
            outer.append(mount)
    return kept


def _mounts(sandbox: Sandbox) -> list[Mount]:
    folders = {name: path for name in sandbox.settings if os.path.isdir(path := sandbox.original(name))}  # noqa: PTH112
    # Others write the workspace even where this sandbox cannot.
    writable = [path.resolve() for path in (sandbox.workspace, *sandbox.write)]
    home, links = _traced(sandbox.home)
    own = Mount("home", home, str(sandbox.own_home)) if sandbox.own_home else Mount("empty", home)
    return [
        *(Mount("empty", _TMP), own, *links),
        *_shown("read", sandbox.read, writable),
        *(Mount("read", home / name, str(path)) for name, path in folders.items()),
        *_shown("read" if sandbox.reads_only else "write", [sandbox.workspace], writable),
        *_shown("write", sandbox.write, writable),
        *(
            Mount("overlay", home / name, str(sandbox.caches / name.replace("/", "-")))
            for name in toolchains.caches(sandbox)
            if sandbox.caches and not any((home / name).is_relative_to(path) for path in writable)
        ),
        *(
            Mount("hide" if path.is_dir() else "hide_file", path.resolve())
            for path in sandbox.hide
            if os.path.exists(path)  # noqa: PTH110 (Path's raises in a folder that we may not enter)
        ),
    ]


def _shown(kind: Kind, paths: Iterable[Path], writable: Sequence[Path]) -> Iterator[Mount]:
    for path in filter(os.path.exists, dict.fromkeys(paths)):
        real, links = _traced(path)
        steps = (real, *(link.path for link in links))
        # An agent may have put a link there, and what is really there is shown already.
        if not any(step != folder and _within(step, folder) for step in steps for folder in writable):
            yield from (*links, Mount(kind, real))


def _traced(path: Path) -> tuple[Path, list[Mount]]:
    """Where a path really is, and the links that lead there."""
    # In strings, as every confined git waits for this.
    here, rest = "/", list(path.parts)
    links: list[Mount] = []
    while rest:
        part, parent = rest.pop(0), here
        plain = part != ".." and not part.startswith("/")
        here = f"{here.rstrip('/')}/{part}" if plain else os.path.normpath(os.path.join(here, part))  # noqa: PTH118
        if os.path.islink(here):  # noqa: PTH114
            if len(links) == _MOST_LINKS:
                raise PinardError(f"{path} is a link that leads back to itself. Mend it.")
            links.append(Mount("link", Path(here), str(target := Path(here).readlink())))
            here, rest = parent, [*target.parts, *rest]
    return path if not links and here == str(path) else Path(here), links


def _within(path: Path, folder: Path) -> bool:
    """As `is_relative_to`, which is ten times slower."""
    return f"{path}/".startswith(f"{folder}".rstrip("/") + "/")


def _make_layers(changes: Path) -> None:
    for name in ("files", "work"):
        (changes / name).mkdir(parents=True, exist_ok=True)


def _spelled(program: Path, mounts: Sequence[Mount], cwd: Path, argv: Sequence[str | Path]) -> list[str]:
    words = [word for mount in mounts for word in _words(mount)]
    last = ("--remount-ro", "/", "--setenv", "TMPDIR", _TMP, "--chdir", cwd)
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
            # Bound as a plain file it could not be opened, and Yarn stops at an npmrc like that.
            return "--dev-bind", "/dev/null", mount.path
