"""The checkouts in which tests are run. An agent's code runs there, so each serves one run."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from pathlib import Path

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git import worktrees
from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.plugins.protocols.scm import ScmContext
from pinard_core.plugins.workspaces import prepared
from pinard_core.plugins.workspaces.checkout import Checkout
from pinard_core.plugins.workspaces.preparation import prepare
from pinard_core.plugins.workspaces.source import Source
from pinard_core.sandbox.description import Sandbox
from pinard_core.sandbox.environment import git_environment


@contextlib.asynccontextmanager
async def throwaway(
    vignoble: Vignoble, vigne: Vigne, commit: str, *, confined: bool
) -> AsyncIterator[Checkout]:
    """Check out a trusted commit with its submodules, and with no `symlinks` or `post_create` yet.

    Run git there through its `git`, and anything else in its `git.sandbox`, which has an empty home.
    """
    path = vignoble.workspaces(vigne.path) / f"trial-{secrets.token_hex(4)}"
    own = vignoble.state / "trials" / path.name
    folders = (*own.parents, *path.parents)
    new = sorted({folder for folder in folders if not folder.exists()}, reverse=True)
    git = Git(vigne.path, git_environment(vignoble.env))
    commit = await git("rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}")
    try:
        if confined:
            vignoble.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            sandbox = worktrees.sandbox_for(vignoble.root, vignoble.env, vigne, path)
            git = replace(git, sandbox=sandbox.but(own_home=own / "home"))
        # Never a worktree, whose set-up could change the settings of the user's repository.
        made = Checkout(await Source.read(git), git.at(path), separate=True)
        await made.make(commit, commit)
        yield made
    finally:
        await asyncio.to_thread(worktrees.delete, own)
        await worktrees.discard(git, path)
        for folder in new:
            with contextlib.suppress(OSError):
                folder.rmdir()


class CheckoutsForChecks:
    def __init__(self, context: ScmContext) -> None:
        self._context = context
        self._vigne = context.config.vignes[context.vigne]
        self._root = context.root or context.folder
        self._pool = prepared.Pool(Vignoble(self._root).state)

    async def make(
        self, number: int, git: Git, commit: str, base: str, env: Mapping[str, str], *, confined: bool
    ) -> Git:
        """Takes a git at the vigne's repository. Gives one at that commit, where `post_create` has run."""
        vigne, folder = self._vigne, self._folder(number)
        recipe = prepared.Recipe(
            project=self._context.vigne,
            use="checks",
            vigne=vigne,
            workspaces=self._context.workspaces,
            ref=f"refs/heads/{vigne.default_branch}",
            separate=confined,
            sandbox=self._sandbox if confined else None,
            git_env=git.env,
            env=env,
        )
        spare = self._pool.claim(recipe, folder)
        path = spare.path if spare else self.path(number)
        sandbox = self._sandbox(path).but(own_home=folder / "home") if confined else None
        made = Checkout(await Source.read(git), replace(git, folder=path, sandbox=sandbox), confined)
        if await prepared.set_up(made, spare, commit, base, vigne):
            await made.add_tags()
        else:
            await _require_submodules(made, base, commit)
            await prepare(made.git, vigne, env)
        self._pool.refill(recipe)
        return made.git

    async def discard(self, number: int, git: Git) -> None:
        """Remove whatever that run had, even under a daemon that died."""
        await prepared.release(self._folder(number), git.env)
        await asyncio.to_thread(worktrees.delete, self._folder(number))
        await worktrees.discard(git, self.path(number))

    async def close(self) -> None:
        await self._pool.close()

    def path(self, number: int) -> Path:
        """Where it is made if none is prepared."""
        return self._context.workspaces / f"checks-{self._context.vigne}-{number}"

    def is_left(self, number: int) -> bool:
        return self.path(number).exists() or self._folder(number).exists()

    def _folder(self, number: int) -> Path:
        return self._context.folder / "homes" / str(number)

    def _sandbox(self, path: Path) -> Sandbox:
        sandbox = worktrees.sandbox_for(self._root, self._context.env, self._vigne, path)
        return sandbox.but(hosts=(*sandbox.hosts, *self._context.granted_hosts()))


async def _require_submodules(made: Checkout, base: str, commit: str) -> None:
    """Tests that run without a submodule which the change moves say nothing of the change."""
    changes = ("diff-tree", "-r", "-z", "--name-only", base, commit, "--")
    moved = await made.source.git.names(*changes) if made.missing else []
    if any(path.is_relative_to(name) for path in made.missing for name in moved):
        raise PinardError(" ".join([*made.gaps, "Push the submodule's commit to its own repository first."]))
