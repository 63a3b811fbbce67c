"""A fresh checkout of one commit, which is deleted after use."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator
from dataclasses import replace

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git import worktrees
from pinard_core.git.runner import Git
from pinard_core.plugins.workspaces.checkout import Checkout
from pinard_core.plugins.workspaces.source import Source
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
