"""Keeping what a set-up or a test run makes from showing as the agent's uncommitted changes."""

import os
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.plugins.workspaces.staleness import INSTALLED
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


async def leftovers(git: Git) -> list[str]:
    """A .gitignore pattern for each untracked file or folder that git does not ignore yet."""
    return _patterns(await _untracked(git))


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
