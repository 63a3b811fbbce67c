"""What a new checkout gets before anyone works in it: the vigne's `symlinks`, then its `post_create`.

What a set-up or a test run makes is kept from showing as the agent's uncommitted changes.
"""

import contextlib
import os
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pinard_core.config.schema import Vigne
from pinard_core.git.runner import Git
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.text import tail
from pinard_core.plugins.workspaces.staleness import INSTALLED
from pinard_core.sandbox.shell import shell
from pinard_core.system.processes import run

# These appear beside any source file that is run, so they are excluded wherever they are.
_ANYWHERE = {"__pycache__": "__pycache__/", ".pyc": "*.pyc", ".o": "*.o", ".class": "*.class"}
# In the sandbox, since the project's code may have put a link where that file is.
_APPEND = """
file=$(git rev-parse --git-path info/exclude) && mkdir -p "${file%/*}" && touch "$file" || exit
new=$(grep -avxF -f "$file")
[ -z "$new" ] || printf '\\n%s\\n' "$new" >>"$file"
"""
_SECONDS = 60
_REBUILDABLE = (*INSTALLED, ".*cache", ".tox", ".nox")
# Folders that only tools write to, and the most files that any other can have before it counts as one.
_BUILT = (*_REBUILDABLE, "__pycache__", "*.egg-info", "build", "dist", "target", "coverage", "htmlcov")
_MOST_FILES = 100

_POST_CREATE_SECONDS = 1800


async def leftovers(git: Git) -> list[str]:
    """List .gitignore patterns for the untracked files that git does not ignore yet."""
    files = await git.names("ls-files", "-z", "--others", "--exclude-standard")
    return _patterns(name for found in await _untracked(git) for name in _narrowed(found, files))


def _narrowed(found: str, files: Sequence[str]) -> list[str]:
    """A folder's files one by one, so that an agent can add others. Only a build's output is taken whole."""
    path = PurePosixPath(found)
    if not found.endswith("/") or any(fnmatchcase(path.name, one) for one in _BUILT):
        return [found]
    inside = [name for name in files if name.startswith(found)]
    return inside if len(inside) <= _MOST_FILES else [found]


async def exclude_leftovers(git: Git, linked: Collection[Path] = ()) -> None:
    """Exclude links to the user's files, packages and caches. Anything else could become the agent's work."""
    names = (Path(name) for name in await _untracked(git))
    known = (name for name in names if any(fnmatchcase(name.name, one) for one in _REBUILDABLE))
    await exclude(git, _patterns(map(str, (*linked, *known))))


async def exclude(git: Git, patterns: Iterable[str]) -> None:
    """Add them to the checkout's `info/exclude`, which a worktree shares with its repository."""
    if lines := "".join(f"{pattern}\n" for pattern in patterns):
        argv = git.beside("/bin/sh", "-c", _APPEND)
        finished = await run(argv, cwd=git.folder, env=git.env, stdin=os.fsencode(lines), within=_SECONDS)
        if finished.code:
            raise PinardError(
                f"Could not write git's exclude file in {git.folder}: {finished.errors.strip()}"
            )


async def _untracked(git: Git) -> list[str]:
    return await git.names(
        "ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"
    )


def _patterns(names: Iterable[str]) -> list[str]:
    paths = map(PurePosixPath, names)
    return list(dict.fromkeys(_ANYWHERE.get(path.suffix or path.name) or _pattern(path) for path in paths))


def _pattern(path: PurePosixPath) -> str:
    """With no slash at the end, which would match a folder and not a link to one."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.as_posix()).replace("\n", "?")


async def prepare(git: Git, vigne: Vigne, env: Mapping[str, str]) -> None:
    """Link `symlinks` and run `post_create` in the checkout that `git` is at, within its sandbox."""
    path = git.folder
    linked = [name for name in map(_inside, vigne.symlinks) if _link(vigne.path / name, path, name)]
    for command in vigne.post_create:
        finished = await shell(command, path, env, _POST_CREATE_SECONDS, git.sandbox)
        if finished.code:
            raise PinardError(
                f"The post_create command `{command}` failed. Mend it in vignes.yaml.\n"
                + tail(finished.output.strip(), 2000)
            )
    await exclude(git, vigne.ignore)
    if linked or vigne.post_create:
        await exclude_leftovers(git, linked)


def _inside(name: str) -> Path:
    path = Path(name)
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise ConfigError(
            f"`symlinks` has '{name}'. Each must be a path inside the repository, such as .env."
        )
    return path


def _link(source: Path, checkout: Path, name: Path) -> bool:
    """What the repository tracks is left as it is, and what the user does not have is skipped."""
    link = checkout / name
    if not source.exists() or link.exists() or link.is_symlink():
        return False
    if not Path(os.path.realpath(link.parent)).is_relative_to(checkout.resolve()):
        # A link that the repository tracks leads out of the checkout.
        return False
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(source)
    return True


def forget_reads(folder: Path, names: Sequence[str]) -> None:
    """Reset the files' times of access, before anything of the project's has run there. It blocks."""
    for name in names:
        with contextlib.suppress(FileNotFoundError):
            path = f"{folder}/{name}"
            os.utime(path, ns=(0, os.lstat(path).st_mtime_ns), follow_symlinks=False)


def read_since(folder: Path, names: Sequence[str]) -> list[str]:
    """List those read since `forget_reads`: all, on a file system that keeps no such times. It blocks."""
    with tempfile.TemporaryFile(dir=folder.parent, buffering=0) as probe:
        probe.write(b"?")
        os.utime(probe.fileno(), (0, 1))
        os.pread(probe.fileno(), 1, 0)
        if not os.fstat(probe.fileno()).st_atime:
            return list(names)
    return [
        name for name in names if not os.path.lexists(path := f"{folder}/{name}") or os.lstat(path).st_atime
    ]
