"""Finding bubblewrap, and holding a sandbox's description against this machine's files."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.text import headline
from pinard_core.processes import run
from pinard_core.sandbox.description import TMP, Kind, Mount, Sandbox, command_line, needed

_TRIAL_SECONDS = 15
_MOST_LINKS = 40
_WAY_OUT = "or set `sandbox: false` in vignes.yaml."


def find(env: Mapping[str, str], platform: str = sys.platform) -> Path:
    if platform != "linux":
        raise Refused(f"The sandbox needs Linux, and this is {platform}. Run the agent on Linux, {_WAY_OUT}")
    if not (program := shutil.which("bwrap", path=env.get("PATH"))):
        raise Refused(
            "The sandbox needs bubblewrap, and there is no program `bwrap`. "
            f"Install it with `sudo apt install bubblewrap`, {_WAY_OUT}"
        )
    return Path(program).absolute()


async def require(sandbox: Sandbox) -> None:
    """Only a trial tells: kernels, containers and security modules each have their way to refuse."""
    mounts = needed(_mounts(sandbox.but(own_home=None)))
    trial = command_line(sandbox.program, mounts, Path("/"), ["/bin/sh", "-c", ":"])
    finished = await run(trial, env={}, within=_TRIAL_SECONDS)
    if finished.code:
        raise Refused(
            f"The sandbox cannot be made on this machine ({headline(finished.errors, 300)}). "
            f"Allow user namespaces, as docs/sandbox.md says, {_WAY_OUT}"
        )


def confined(sandbox: Sandbox | None, argv: Sequence[str | Path]) -> list[str]:
    """With an `own_home`, call it only while nothing else runs in that home."""
    if not sandbox:
        return [*map(str, argv)]
    mounts = needed(_mounts(sandbox))
    if sandbox.own_home:
        _furnish(sandbox, sandbox.own_home, mounts)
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
        if mount.path.is_relative_to(home):
            cleared(own_home, mount.path.relative_to(home))
    for name in sandbox.settings:
        if (home / name).is_file():
            copy = cleared(own_home, name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(home / name, copy)


def _mounts(sandbox: Sandbox) -> list[Mount]:
    folders = [path for name in sandbox.settings if os.path.isdir(path := sandbox.home / name)]  # noqa: PTH112
    write = (sandbox.workspace, *sandbox.write)
    writable = [path.resolve() for path in write]
    home, links = _traced(sandbox.home)
    own = Mount("home", home, str(sandbox.own_home)) if sandbox.own_home else Mount("empty", home)
    return [
        *(Mount("empty", TMP), own, *links),
        *_shown("read", (*sandbox.read, *folders), writable),
        *_shown("write", write, writable),
        *(
            Mount("hide" if path.is_dir() else "hide_file", path.resolve())
            for path in sandbox.hide
            if os.path.exists(path)  # noqa: PTH110 (Path's raises in a folder that we may not enter)
        ),
    ]


def _shown(kind: Kind, paths: Iterable[Path], writable: Sequence[Path]) -> Iterator[Mount]:
    for path in filter(os.path.exists, paths):
        real, links = _traced(path)
        steps = (real, *(link.path for link in links))
        # An agent may have put a link there, and what is really there is shown already.
        if not any(step.parent.is_relative_to(folder) for step in steps for folder in writable):
            yield from (*links, Mount(kind, real))


def _traced(path: Path) -> tuple[Path, list[Mount]]:
    """Where a path really is, and the links that lead there."""
    here, rest = Path("/"), list(path.parts)
    links: list[Mount] = []
    while rest:
        part = rest.pop(0)
        here = here.parent if part == ".." else here / part
        if here.is_symlink():
            if len(links) == _MOST_LINKS:
                raise PinardError(f"{path} is a link that leads back to itself. Mend it.")
            links.append(Mount("link", here, str(target := here.readlink())))
            here, rest = here.parent, [*target.parts, *rest]
    return here, links
