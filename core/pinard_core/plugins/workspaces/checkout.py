"""Giving a checkout all that a normal one has: its files, through their filters, and its submodules."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from pinard_core.git import worktrees
from pinard_core.git.runner import Git, GitError
from pinard_core.git.worktrees import snapshot_of
from pinard_core.model.errors import PinardError
from pinard_core.model.text import headline
from pinard_core.plugins.workspaces import submodules
from pinard_core.plugins.workspaces.source import Source, write_refs
from pinard_core.sandbox.home import cleared

_RESET = ("reset", "-q", "--hard", "--no-recurse-submodules")
_FAILED_FILTER = re.compile(r"smudge filter (\S+) failed|external filter '(.*)' failed")
_SECONDS = 1800
_PARTIAL = (
    "The repository is a partial clone. The workspace has every current file, but not the older versions "
    "that the clone lacks, so `git log -p` and `git blame` may fail there."
)


@dataclass
class Checkout:
    """A folder that is to hold a commit of the project's. Nothing else may run there during a call."""

    source: Source
    # At the folder, with its sandbox if it is confined.
    git: Git
    # Whether it is a repository of its own that borrows from a snapshot, and not a worktree.
    separate: bool
    forge_env: Mapping[str, str] = field(default_factory=dict, repr=False)
    # What it lacks of a normal checkout, in sentences for people.
    gaps: list[str] = field(default_factory=list)
    # The submodules among those gaps.
    missing: list[Path] = field(default_factory=list)
    # The outermost checkout, if this is a submodule.
    top: Path | None = None

    @property
    def path(self) -> Path:
        return self.git.folder

    @property
    def has_more_than_files(self) -> bool:
        """Whether `make` may have put there what no commit holds: submodules, or ignored hooks."""
        return (self.path / ".gitmodules").is_file() or bool(self.source.hooks_in_tree)

    def forget_filled_gaps(self) -> None:
        """Forget the missing submodules that a restore has brought back."""
        for where in self.missing:
            if (self.path / where / ".git").exists():
                self.gaps[:] = [gap for gap in self.gaps if not gap.startswith(f"The submodule {where} ")]

    async def make(self, commit: str, base: str, refs: Mapping[str, str] | None = None) -> None:
        """Create it with a detached HEAD, all tags and any other `refs`. See `move` for `base`."""
        if self.separate:
            await self.source.new_repository(self.path, self._snapshot, confined=bool(self.git.sandbox))
            write_refs(
                self.path, await self.source.git.refs("refs/tags") | {**(refs or {})}, {"HEAD": commit}
            )
            if self.source.partial and not self.top:
                self._lacks(_PARTIAL)
        else:
            await worktrees.add(self.source.git, self.path, commit, "--detach")
        await self.move(commit, base)
        await self._copy_ignored_hooks()

    async def move(self, commit: str, base: str) -> None:
        """Reset HEAD and the files to `commit`. Only `base` is trusted to say where submodules come from."""
        if self.separate:
            await self.source.fetch_contents(commit, self.forge_env)
            await self.link()
        await self._write_files(commit)
        await self.update_submodules(commit, base)

    async def add_tags(self) -> None:
        """Those made since `make`, for a checkout that stays detached. A version is often read from them."""
        if self.separate:
            tags = await self.source.git.refs("refs/tags")
            await self.link()
            write_refs(self.path, tags, {})

    async def link(self) -> None:
        """Let it see the objects that the source has by now."""
        await self.source.link(self._snapshot)

    async def update_submodules(self, commit: str, base: str) -> None:
        if not (self.path / ".gitmodules").is_file():
            return
        for module in await submodules.listed(self.source, commit, base):
            try:
                await self._update(module)
            except PinardError as error:
                where = (self.path / module.path).relative_to(self.top or self.path)
                self.missing.append(where)
                self._lacks(f"The submodule {where} could not be checked out. {_cause(error)}")

    async def _update(self, module: submodules.Submodule) -> None:
        source = await submodules.source_of(self.source, module, self.forge_env)
        git_folder = cleared(self.path, f"{module.path}/.git")
        inner = replace(
            self, source=source, git=self.git.at(git_folder.parent), separate=True, top=self.top or self.path
        )
        # So that `git log --not --remotes` there shows only the agent's commits.
        pinned = f"refs/remotes/pinned/{module.commit}"
        if git_folder.exists():
            await inner.move(module.commit, module.base)
            await inner.git("update-ref", pinned, module.commit)
        else:
            known = await source.git.refs("refs/remotes")
            await inner.make(module.commit, module.base, known | {pinned: module.commit})

    async def _write_files(self, commit: str) -> None:
        git, tried = self.git.with_settings("checkout.workers=0"), set[str]()
        while True:
            finished = await git.attempt(*_RESET, commit, "--", within=_SECONDS)
            failures = _FAILED_FILTER.findall(finished.errors)
            if not finished.code:
                if failures:
                    self._lacks(_unfiltered(failures[0][1]))
                return
            name = next((name for name, _ in failures if name), "")
            if name == "lfs" and "fetch" not in tried:
                tried.add("fetch")
                await self.source.fetch_lfs(commit, self.forge_env)
                if self.separate:
                    await self.link()
            elif name == "lfs" and "skip" not in tried:
                tried.add("skip")
                git = git.with_settings("lfs.skipdownloaderrors=true")
                self._lacks("Some Git LFS objects could not be fetched, so their files are only pointers.")
            elif name and self.separate and f"filter.{name}" not in tried:
                # Turned off for good, or every later `git status` would fail too.
                tried.add(f"filter.{name}")
                for key in ("smudge", "clean", "process", "required"):
                    await git("config", f"filter.{name}.{key}", "")
                self._lacks(_unfiltered(name))
            else:
                raise GitError("reset", self.path, finished)

    async def _copy_ignored_hooks(self) -> None:
        """husky installs part of its hooks in a folder that git ignores."""
        if self.top or not (hooks := self.source.hooks_in_tree) or hooks == Path():
            return
        ignored = (
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--",
            f":(literal){hooks}",
        )
        for name in await self.source.git.names(*ignored):
            if (file := self.source.git.folder / name).is_file() and not (self.path / name).exists():
                (copy := cleared(self.path, name)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)

    def _lacks(self, sentence: str) -> None:
        if sentence not in self.gaps:
            self.gaps.append(sentence)

    @property
    def _snapshot(self) -> Path:
        return snapshot_of(self.top or self.path)


def _unfiltered(name: str) -> str:
    return (
        f"The git filter `{name}` failed, so its files are as the repository stores them. "
        "In a sandbox, it can read only the workspace, programs and what `sandbox_read` lists."
    )


def _cause(error: PinardError) -> str:
    return headline(error.words if isinstance(error, GitError) else str(error), 300)
