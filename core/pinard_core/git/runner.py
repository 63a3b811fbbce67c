"""The one way that Pinard calls git."""

import asyncio
import codecs
import contextlib
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Awaitable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from pinard_core.config.sandbox import without_passwords
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.limits import MB
from pinard_core.model.text import tail
from pinard_core.sandbox.command import confined
from pinard_core.sandbox.description import Sandbox
from pinard_core.system.processes import Finished, run

A = TypeVar("A")
B = TypeVar("B")

# An agent can write hooks and settings, and Pinard must not run them on its behalf.
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
    # By default git syncs neither loose objects nor refs, so a power cut could undo a merge or a save.
    "core.fsync=objects,reference",
    "core.fsyncMethod=batch",
)
_VARIABLES = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_EDITOR": "true",
    # Looking must not take a lock that the agent's own git would trip over.
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}
# Who commits where git does not know the user.
IDENTITY = {"user.name": "Pinard", "user.email": "pinard@localhost"}
_SECONDS = 300
_OUTPUT_BYTES = 32 * MB


class GitError(PinardError):
    def __init__(self, verb: str, folder: Path, finished: Finished) -> None:
        words = (finished.errors or finished.output).strip() or f"exit status {finished.code}"
        self.words = tail(without_passwords(words), 2000)
        super().__init__(f"git {verb} failed in {folder}: {self.words}")


async def both(one: Awaitable[A], other: Awaitable[B]) -> tuple[A, B]:
    """Run two series of git calls at once. Unlike with `gather`, neither runs on once this has raised."""
    first, second = asyncio.ensure_future(one), asyncio.ensure_future(other)
    await asyncio.gather(first, second, return_exceptions=True)
    return first.result(), second.result()


def unquoted(path: str) -> str:
    """Turn a path that git has quoted into the file's name."""
    if not path.startswith('"'):
        return path
    return os.fsdecode(codecs.decode(path[1:-1], "unicode_escape").encode("latin-1"))


def _options(*settings: str) -> list[str]:
    return [word for setting in (*_SETTINGS, *settings) for word in ("-c", setting)]


@dataclass(frozen=True)
class Git:
    """`await Git(folder, env)("status", "--short")`. The environment is the whole of git's."""

    folder: Path
    env: Mapping[str, str] = field(repr=False)
    settings: tuple[str, ...] = ()
    # An agent's repository can make git run any program, so git is confined wherever but in the vigne's own.
    sandbox: Sandbox | None = field(default=None, repr=False)

    async def __call__(self, *args: str | Path, stdin: str | None = None, within: float = _SECONDS) -> str:
        """What git printed, less its last newline. Raises GitError if git failed."""
        finished = await self.attempt(*args, stdin=stdin, within=within)
        if finished.code:
            raise GitError(str(args[0]), self.folder, finished)
        return finished.output.removesuffix("\n")

    async def attempt(
        self, *args: str | Path, stdin: str | None = None, within: float = _SECONDS
    ) -> Finished:
        """Run a command whose exit status is an answer, and so no error."""
        finished = await run(
            self.beside("git", "-C", self.folder, *_options(*self.settings), *args),
            env={**self.env, **_VARIABLES},
            within=within,
            stdin=None if stdin is None else stdin.encode(),
            keep=_OUTPUT_BYTES,
        )
        if finished.cut:
            raise PinardError(f"git {args[0]} printed over {_OUTPUT_BYTES // MB} MB in {self.folder}.")
        return finished

    async def answer(self, *args: str | Path) -> str | None:
        """Run a command that says no with exit status 1. Returns its output, or None."""
        finished = await self.attempt(*args)
        if finished.code not in (0, 1):
            raise GitError(str(args[0]), self.folder, finished)
        return None if finished.code else finished.output.removesuffix("\n")

    async def names(self, *args: str | Path) -> list[str]:
        """The entries printed by a command that was given `-z`."""
        return [name for name in (await self(*args)).split("\0") if name]

    async def entries(self, *args: str) -> list[tuple[str, str]]:
        """List the fields and the path on each line. Paths are quoted, so that any name survives as text."""
        lines = (await self.with_settings("core.quotePath=true")(*args)).splitlines()
        return [line.partition("\t")[::2] for line in lines]

    async def commit_of(self, revision: str) -> str:
        """The commit's id, or "" if there is no such commit."""
        commit = f"{revision}^{{commit}}"
        return await self.answer("rev-parse", "-q", "--verify", "--end-of-options", commit) or ""

    async def refs(self, *prefixes: str) -> dict[str, str]:
        """Each ref's object, by its name."""
        listed = await self("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
        return {name: id for name, _, id in (line.partition(" ") for line in listed.split("\n") if line)}

    async def update_refs(self, updates: Mapping[str, str], *options: str) -> None:
        """Move each ref to its commit, or delete it if that is "". Either all of them change, or none."""
        lines = (f"update {ref} {to}\n" if to else f"delete {ref}\n" for ref, to in updates.items())
        if updates:
            await self("update-ref", *options, "--stdin", stdin="".join(lines))

    async def commit_tree(
        self, tree: str, parents: Iterable[str], message: str, *options: str, within: float = _SECONDS
    ) -> str:
        """Make a commit, and move no ref. Empty parents are left out."""
        links = [word for parent in parents if parent for word in ("-p", parent)]
        return await self("commit-tree", *options, *links, tree, stdin=message, within=within)

    async def holds(self, tip: str, commit: str) -> bool:
        """Whether the commit is in the tip's history. Unlike for `contains`, it may have been pruned."""
        return bool(tip and await self.commit_of(commit)) and await self.contains(tip, commit)

    async def contains(self, commit: str, ancestor: str) -> bool:
        return await self.answer("merge-base", "--is-ancestor", ancestor, commit) is not None

    async def replay(self, base: str, change: str, onto: str) -> tuple[str, list[str]]:
        """Apply the change from the commit `base` to `onto`. Returns the tree, and any conflicts."""
        git = self.with_settings(*(f"{key}={value}" for key, value in IDENTITY.items()))
        # Git before 2.40 takes no `--merge-base`, so both sides are made children of it.
        sides = [await git.commit_tree(f"{side}^{{tree}}", [base], "Trial\n") for side in (onto, change)]
        done = await git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides)
        tree, *conflicts = done.output.split("\0")
        if not tree:
            raise GitError("merge-tree", self.folder, done)
        return tree, [path for path in conflicts if path] or ["its files"] * done.code

    def beside(self, *argv: str | Path) -> list[str]:
        """The command line that runs a program as confined as this git is."""
        line = confined(self._confinement, argv)
        # It has no network, and a proxy's address can hold a password.
        unset = [word for name in self.env if name.lower().endswith("_proxy") for word in ("-u", name)]
        return ["/usr/bin/env", *unset, *line] if unset and self._confinement else line

    def serving(self, service: str) -> str:
        """Give the command for `--upload-pack` or `--receive-pack`. Only git's protocol leaves a sandbox."""
        return shlex.join(self.beside("git", *_options("receive.autogc=false"), service))

    @contextlib.contextmanager
    def scratch(self) -> Iterator[tuple["Git", Path]]:
        """A temporary folder, and a git that can write in it."""
        with tempfile.TemporaryDirectory() as name:
            sandbox = self.sandbox and self.sandbox.but(write=(*self.sandbox.write, Path(name)))
            yield replace(self, sandbox=sandbox), Path(name)

    async def copy(self, source: Path, to: Path) -> None:
        """Copy a file with its time, by which git tells changes. A link leads only where git can go."""
        if not self._confinement:
            await asyncio.to_thread(shutil.copy2, source, to)
            return
        finished = await run(self.beside("cp", "-p", "--", source, to), env=self.env, within=_SECONDS)
        if finished.code:
            raise PinardError(f"Could not copy {source}: {tail(finished.errors.strip(), 500)}")

    @property
    def _confinement(self) -> Sandbox | None:
        if not self.sandbox or self.folder == self.sandbox.repository:
            return None
        return self.sandbox.but(own_home=None)

    def at(self, folder: Path) -> "Git":
        return replace(self, folder=folder)

    def with_env(self, **variables: str) -> "Git":
        return replace(self, env={**self.env, **variables})

    def with_settings(self, *settings: str) -> "Git":
        return replace(self, settings=(*self.settings, *settings))

    async def authored(self) -> "Git":
        """Give a git that commits as the user, or as Pinard where git does not know who that is."""
        known = await self.answer("config", "--name-only", "--get-regexp", r"^user\.(name|email)$") or ""
        missing = (f"{key}={value}" for key, value in IDENTITY.items() if key not in known.split())
        return self.with_settings(*missing)

    async def require(self, version: tuple[int, int], purpose: str) -> None:
        said = await self("version")
        if tuple(map(int, re.findall(r"\d+", said)[:2])) < version:
            raise ConfigError(
                f"{purpose} needs git {version[0]}.{version[1]} or later, and this is {said}. Upgrade git."
            )
