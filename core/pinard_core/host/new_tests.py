"""Runs a project's tests on a merge request's target, with only some of the files that it changes."""

import asyncio
import logging
import os
import secrets
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pinard_core.git.runner import Git, unquoted
from pinard_core.host.previews import Previews
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.forge import Snapshot
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline
from pinard_core.plugins.protocols.scm import ScmContext
from pinard_core.plugins.workspaces.for_checks import CheckoutsForChecks, could_not_run
from pinard_core.sandbox import selftest
from pinard_core.sandbox.shell import Outcome

log = logging.getLogger(__name__)

# SIGKILL, as Python and as a shell report it. The kernel sends it when memory runs out.
_KILLED = (-9, 137)


class _Entry(NamedTuple):
    # The file's id before and after. All zeros where there is no such file.
    old: str
    new: str
    # The line for `git update-index --index-info` that makes this change.
    line: str


class Difference:
    """The files that a merge would change, read in the vigne's own repository."""

    def __init__(self, git: Git, base: str, tree: str, entries: Mapping[str, _Entry]) -> None:
        self._git, self._tree, self._entries = git, tree, entries
        # The target's tip.
        self.base = base

    @classmethod
    async def read(cls, previews: Previews, seen: Snapshot) -> "Difference":
        git, base = previews.git, await previews.fetch(seen)
        tree, clean = await previews.merged(base, seen.head)
        if not clean:
            raise Refused("The branch conflicted with its target.")
        entries = {}
        for fields, quoted in await git.entries("diff-tree", "-r", "--no-renames", base, tree):
            _, mode, old, new, _ = fields.split()
            path = os.fsencode(unquoted(quoted)).decode(errors="replace")
            entries[path] = _Entry(old, new, f"{mode} {new}\t{quoted}\n")
        return cls(git, base, tree, entries)

    @property
    def paths(self) -> list[str]:
        return list(self._entries)

    def written(self, paths: Collection[str]) -> list[str]:
        """Those of these files that have new contents, and were not just deleted or moved among them."""
        entries = {path: self._entries[path] for path in paths}
        moved = {entry.old for entry in entries.values() if not entry.new.strip("0")}
        there = ((path, entry) for path, entry in entries.items() if entry.new.strip("0"))
        return [path for path, entry in there if entry.new != entry.old and entry.new not in moved]

    async def search(self, pattern: str, places: Collection[str]) -> list[str]:
        """List the files at or under those paths that have a matching line, before or after the merge."""
        if not places:
            return []
        how = ("grep", "-l", "-z", "-I", "-E", "--no-color", "--no-recurse-submodules", "-e", pattern)
        where = (f":(literal){place}" for place in places)
        found = await self._git.answer(*how, self.base, self._tree, "--", *where) or ""
        return [name.partition(":")[2] for name in found.split("\0") if name]

    async def commit_with(self, paths: Collection[str]) -> str:
        """Make a commit of the base with the changes to only those files. No ref leads to it."""
        if not paths:
            return self.base
        with self._git.scratch() as (git, folder):
            git = git.with_env(GIT_INDEX_FILE=str(folder / "index"))
            git = git.with_settings("core.splitIndex=false", "core.sparseCheckout=false")
            await git("read-tree", self.base)
            await git("update-index", "--index-info", stdin="".join(self._entries[p].line for p in paths))
            # A partial clone lacks most files until a checkout asks for them.
            tree = await git("write-tree", "--missing-ok")
        return await (await self._git.authored()).commit_tree(tree, [self.base], "Trial\n")


class Runner:
    """Runs one vigne's tests as its checks would run, each time in a checkout that is then removed."""

    def __init__(self, context: ScmContext, state: Path) -> None:
        self._env = context.env
        self._vigne = context.config.vignes[context.vigne]
        own = replace(context, folder=state / "new-tests" / context.vigne)
        # The prepared checkout is left to the checks, for which the card waits.
        self._checkouts = CheckoutsForChecks(own, "new-tests", keeps_spare=False)

    async def confines(self, session: Session) -> bool:
        """Whether that session's tests are to run confined. Raises Refused if they may not run at all."""
        if await selftest.confines(self._vigne, self._env):
            await selftest.require(self._env)
            return True
        if not self._vigne.permissions:
            raise Refused("They would run with no sandbox, and the project has no `permissions` key.")
        # With a forge server, nothing else brings that code onto the machine that has the secrets.
        if session.host and self._vigne.scm != "local":
            raise Refused(f"They were written on {session.host}, and would run here with no sandbox.")
        return False

    async def run(self, commit: str, base: str, forge_env: Mapping[str, str], *, confined: bool) -> Outcome:
        """Run the tests on that commit. Raises PinardError unless they passed or failed."""
        number = secrets.randbits(32)
        try:
            tests = await self._checkouts.test(number, commit, base, confined=confined, forge_env=forge_env)
        except (PinardError, OSError) as error:
            log.warning("Could not set up a checkout for the new tests. %s", error)
            cause = headline(str(error), 200).partition(". ")[0].removesuffix(".")
            raise PinardError(f"Their set-up failed: {cause}.") from error
        finally:
            # A newer commit may cancel this in the middle.
            await asyncio.shield(self._clean(number))
        if tests.timed_out:
            raise PinardError(f"The tests did not finish within {self._vigne.tests.timeout_seconds:g} s.")
        if tests.code in _KILLED:
            raise PinardError("The tests were killed, perhaps for lack of memory.")
        if tests.code and could_not_run(tests):
            last = headline(tests.output.strip().rpartition("\n")[2], 200)
            raise PinardError(f"The tests could not be run: {last or f'status {tests.code}'}")
        return tests

    async def sweep(self) -> None:
        """Stop and remove the runs of a daemon that died. Call it before any run begins."""
        await asyncio.gather(*map(self._clean, self._checkouts.numbers()))

    async def _clean(self, number: int) -> None:
        try:
            await self._checkouts.clean(number)
        except (PinardError, OSError) as error:
            log.warning("Could not remove %s: %s", self._checkouts.path(number), error)
