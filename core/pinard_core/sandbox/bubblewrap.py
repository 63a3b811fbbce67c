"""Finding bubblewrap, and holding a sandbox's description against this machine's files."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from pinard_core.model.errors import PinardError, Refused
from pinard_core.sandbox import srt, toolchains
from pinard_core.sandbox.description import TMP, Kind, Mount, Sandbox, command_line, needed, within

_TRIAL_SECONDS = 15
_MOST_LINKS = 40
_PROGRAMS = {
    "linux": ("bwrap", "sudo apt install bubblewrap"),
    "darwin": ("srt", "npm install -g @anthropic-ai/sandbox-runtime@0.0.84"),
}


def find(env: Mapping[str, str], platform: str = sys.platform) -> Path:
    name, advice = _PROGRAMS.get(platform, _PROGRAMS["linux"])
    if not (program := shutil.which(name, path=env.get("PATH"))):
        raise Refused(f"There is no program `{name}`. Install it with `{advice}`.")
    return Path(program).absolute()


@cache
def can_overlay(program: Path, place: Path) -> bool:
    """With the changes kept in that folder. It takes bubblewrap 0.11, and a file system that allows it."""
    try:
        with tempfile.TemporaryDirectory(dir=place, ignore_cleanup_errors=True) as changes:
            mounts = [Mount("read", Path("/")), Mount("overlay", Path(__file__).resolve().parent, changes)]
            _make_layers(Path(changes))
            trial = command_line(program, mounts, Path("/"), ["/bin/sh", "-c", ":"])
            return not subprocess.run(trial, capture_output=True, timeout=_TRIAL_SECONDS).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def confined(sandbox: Sandbox | None, argv: Sequence[str | Path], proxy_port: int = 0) -> list[str]:
    """With an `own_home`, call it only while nothing else runs in that home."""
    if not sandbox:
        return [*map(str, argv)]
    mounts = needed(_mounts(sandbox)) if sandbox.mounts else []
    if sandbox.own_home:
        _furnish(sandbox, sandbox.own_home, mounts)
    if not sandbox.mounts:
        return srt.command_line(sandbox, argv, proxy_port)
    return command_line(sandbox.program, mounts, sandbox.workspace, argv)


def cleared(folder: Path, name: Path | str) -> Path:
    """A path in a folder that an agent has had, rid of any link that would lead a write elsewhere."""
    for part in Path(name).parts:
        folder /= part
        if folder.is_symlink() or folder.is_fifo():
            folder.unlink()
    return folder


def _furnish(sandbox: Sandbox, own_home: Path, mounts: Iterable[Mount]) -> None:
    own_home.mkdir(parents=True, exist_ok=True)
    home = sandbox.home.resolve()
    # bubblewrap makes its mount points from outside.
    for mount in mounts:
        if within(mount.path, home):
            cleared(own_home, mount.path.relative_to(home))
        if mount.kind == "overlay":
            _make_layers(Path(mount.source))
    originals = {name: sandbox.original(name) for name in sandbox.settings}
    copies = {name: file.read_bytes() for name, file in originals.items() if file.is_file()}
    texts = {Path(name): text.encode() for name, text in toolchains.settings(sandbox.home).items()}
    for name, content in (texts | copies).items():
        # What the agent has put in the way is its own affair.
        with contextlib.suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
            file = cleared(own_home, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    for name, folder in originals.items():
        if not sandbox.mounts and folder.is_dir() and not (link := cleared(own_home, name)).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(folder)


def _make_layers(changes: Path) -> None:
    for name in ("files", "work"):
        (changes / name).mkdir(parents=True, exist_ok=True)


def _mounts(sandbox: Sandbox) -> list[Mount]:
    folders = {name: path for name in sandbox.settings if os.path.isdir(path := sandbox.original(name))}  # noqa: PTH112
    write = (sandbox.workspace, *sandbox.write)
    writable = [path.resolve() for path in write]
    home, links = _traced(sandbox.home)
    own = Mount("home", home, str(sandbox.own_home)) if sandbox.own_home else Mount("empty", home)
    return [
        *(Mount("empty", TMP), own, *links),
        *_shown("read", sandbox.read, writable),
        *(Mount("read", home / name, str(path)) for name, path in folders.items()),
        *_shown("write", write, writable),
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
        if not any(step != folder and within(step, folder) for step in steps for folder in writable):
            yield from (*links, Mount(kind, real))


def _traced(path: Path) -> tuple[Path, list[Mount]]:
    """Where a path really is, and the links that lead there."""
    # In strings, as every confined git waits for this.
    here, rest = "/", list(path.parts)
    links: list[Mount] = []
    while rest:
        part, parent = rest.pop(0), here
        here = os.path.normpath(os.path.join(here, part))  # noqa: PTH118
        if os.path.islink(here):  # noqa: PTH114
            if len(links) == _MOST_LINKS:
                raise PinardError(f"{path} is a link that leads back to itself. Mend it.")
            links.append(Mount("link", Path(here), str(target := Path(here).readlink())))
            here, rest = parent, [*target.parts, *rest]
    return path if not links and here == str(path) else Path(here), links
