"""What a vigne's repository says about itself."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pinard_core.git.runner import Git
from pinard_core.model.errors import ConfigError, PinardError

_USUAL_BRANCHES = ("main", "master", "trunk")
_SECONDS = 10


@dataclass(frozen=True)
class Repository:
    # Its own and origin's.
    branches: frozenset[str] = frozenset()
    origin_head: str = ""
    checked_out: str = ""
    origin: str = ""

    @property
    def default_branch(self) -> str:
        """What is checked out counts last: it is often a feature branch, and changes from day to day."""
        candidates = (self.origin_head, *_USUAL_BRANCHES)
        return next((name for name in candidates if name in self.branches), self.checked_out or "main")


def inspect(path: Path, *, with_origin: bool = False) -> Repository:
    """Read a repository's branches. Raises PinardError, with the fix, unless the folder is its top."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path's raises on a folder that we may not enter)
        raise ConfigError(f"There is no folder {path}. Clone the repository there, or correct the path.")
    # Loading is synchronous, and its caller may have an event loop running.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, _inspect(path, with_origin)).result()


async def _inspect(path: Path, with_origin: bool) -> Repository:
    # The ceiling keeps a repository further up from answering for this folder.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    git = Git(path, env | {"GIT_CEILING_DIRECTORIES": str(path.parent)})
    try:
        checked_out = await git("branch", "--show-current", within=_SECONDS)
    except PinardError as error:
        if "not a git repository" not in str(error):
            raise
        raise ConfigError(
            f"{path} is not the top folder of a git repository. Name that folder, or run `git init` there."
        ) from None
    places = ("refs/heads", "refs/remotes/origin")
    refs = await git("for-each-ref", "--format=%(refname) %(symref)", *places, within=_SECONDS)
    targets = {name: target for name, _, target in (line.partition(" ") for line in refs.splitlines())}
    return Repository(
        branches=frozenset(_branch(name) for name, target in targets.items() if not target),
        origin_head=_branch(targets.get("refs/remotes/origin/HEAD", "")),
        checked_out=checked_out,
        origin=(await git.answer("config", "remote.origin.url") or "") if with_origin else "",
    )


def _branch(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")
