"""Looks at the disk on behalf of the permission policy: links, wildcards, programs and git's hooks."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from pinard_core.worker.permissions.rules import Place

# The most folder entries that are read for one wildcard.
_MOST_ENTRIES = 5000
_GIT_SECONDS = 5
# Shells differ on home folders, sets and `**`, and on whether `.*` matches `..`.
_UNSURE = re.compile(r"^[~=]|\[|\*\*|(?:^|/)\.[*?.]*[*?][*?.]*(?:/|$)")


def place(folder: PurePath, path: str) -> Place:
    joined = folder / path.replace("\0", "")
    return Place(Path(os.path.normpath(joined)), Path(os.path.realpath(joined)))


class WorkspaceFiles:
    def __init__(self, worktree: Path, agent_env: Mapping[str, str]) -> None:
        self._worktree = worktree
        self._env = agent_env

    def place(self, folder: PurePath, path: str) -> Place:
        return place(folder, path)

    def expand(self, folder: PurePath, pattern: str) -> list[str] | None:
        """Expand wildcards as a shell would. The `glob` module has no bound on what it reads."""
        if _UNSURE.search(pattern):
            return None
        found, read = [""], 0
        for part in PurePath(pattern).parts:
            parents, found = found, []
            for parent in parents:
                names = [part]
                if "*" in part or "?" in part:
                    entries = _entries(Path(folder, parent))
                    if (read := read + len(entries) + 1) > _MOST_ENTRIES:
                        return None
                    shown = (name for name in entries if part[0] == "." or name[0] != ".")
                    names = [name for name in shown if fnmatchcase(name, part)]
                found += [str(PurePath(parent, name)) for name in names]
        return sorted(path for path in found if os.path.lexists(folder / path))

    def is_project_program(self, name: str) -> bool:
        folders = (self._worktree / folder for folder in os.get_exec_path(self._env))
        found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
        return bool(found) and any(
            path.is_relative_to(self._worktree) for path in place(self._worktree, found or "")
        )

    def may_run_hooks(self, folder: PurePath, hooks: frozenset[str]) -> bool:
        between = (path for path in (folder, *folder.parents) if path.is_relative_to(self._worktree))
        if self.is_project_program("git") or any(os.path.lexists(path / "HEAD") for path in between):
            return True
        try:
            named = self._git(folder, "rev-parse", "--git-path", "hooks").removesuffix("\n")
            configured = self._git(folder, "config", "--get-regexp", r"^hook\..*\.event$").split()
        except (OSError, subprocess.SubprocessError):
            return True
        if not named or not hooks.isdisjoint(configured):
            return True
        home = place(folder, named).real
        # The agent can write a hook there between this look and the commit.
        writable = (
            home.is_relative_to(self._worktree) and ".git" not in home.relative_to(self._worktree).parts
        )
        return (writable and "pre-commit" in hooks) or any(os.access(home / hook, os.X_OK) for hook in hooks)

    def run_by_git(self) -> list[str]:
        """The workspace's paths that the user's filters and drivers name. Any git call may run them."""
        keys = r"^(filter\..*\.(clean|smudge|process)|diff\..*(textconv|command|external)|merge\..*\.driver)$"
        commands = self._git(self._worktree, "config", "--get-regexp", keys)
        words = {word.removeprefix("./") for word in re.split(r"""[\s'";&|<>()=]+|\)/""", commands)}
        named = (word.strip("/") for word in words if word.strip("./"))
        return [word for word in named if os.path.lexists(self._worktree / word)]

    def _git(self, folder: PurePath, *words: str) -> str:
        """Run git with the agent's settings, since Pinard's own turn hooks off. Neither verb runs any."""
        done = subprocess.run(
            ["git", *words],
            executable=shutil.which("git"),
            cwd=folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=False,
        )
        return os.fsdecode(done.stdout)


def _entries(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for _, entry in zip(range(_MOST_ENTRIES), entries, strict=False)]
    except OSError:
        return []
