"""What a vigne's repository says about itself."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pinard_core.model.errors import ConfigError

_USUAL_BRANCHES = ("main", "master", "trunk")


@dataclass(frozen=True)
class Repository:
    # Local branches, then origin's.
    branches: tuple[str, ...] = ()
    origin_head: str = ""
    checked_out: str = ""

    @property
    def default_branch(self) -> str:
        """What is checked out counts last: it is often a feature branch, and changes from day to day."""
        candidates = (self.origin_head, *_USUAL_BRANCHES, self.checked_out)
        return next((name for name in candidates if name in self.branches), self.checked_out or "main")


def inspect(path: Path) -> Repository:
    """Raises ConfigError, with the fix, unless the folder is the top of a repository."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path's raises on a folder that we may not enter)
        raise ConfigError(f"There is no folder {path}. Clone the repository there, or correct the path.")
    refs = _git(path, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin")
    targets = {name: target for name, _, target in (line.partition(" ") for line in refs.splitlines())}
    return Repository(
        branches=tuple(_branch(name) for name, target in targets.items() if not target),
        origin_head=_branch(targets.get("refs/remotes/origin/HEAD", "")),
        checked_out=_git(path, "branch", "--show-current").strip(),
    )


def _branch(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")


def _git(path: Path, *words: str) -> str:
    # Loading is synchronous. The ceiling keeps a repository further up from answering for this folder.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    env |= {"GIT_CEILING_DIRECTORIES": str(path.parent), "LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["git", *words], cwd=path, env=env, capture_output=True, text=True, errors="replace", timeout=10
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ConfigError(f"Cannot run git in {path}: {error}.") from None
    if "not a git repository" in done.stderr:
        raise ConfigError(
            f"{path} is not the top folder of a git repository. Name that folder, or run `git init` there."
        )
    if done.returncode:
        raise ConfigError(f"git cannot read {path}: {done.stderr.strip()}")
    return done.stdout
