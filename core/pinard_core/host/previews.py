"""Works out what a merge would land, in the vigne's own repository, where no agent can falsify it."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pinard_core.git.remote import FETCH, Remote
from pinard_core.git.runner import Git, GitError
from pinard_core.model.errors import PinardError
from pinard_core.model.forge import Snapshot
from pinard_core.model.sessions import Session
from pinard_core.sandbox.environment import git_environment

_FETCH_SECONDS = 120
# A target that moves stirs every session of its repository, and one fetch serves them all.
_fetching: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)


class Merged(NamedTuple):
    # With conflict markers, unless it is `clean`.
    tree: str
    clean: bool


class Previews:
    def __init__(
        self, session: Session, repository: Path, env: Mapping[str, str], forge_env: Mapping[str, str]
    ) -> None:
        self._session = session
        # A partial clone fetches files as it needs them.
        self.git = Git(repository, {**git_environment(env), **forge_env})

    async def fetch(self, seen: Snapshot) -> str:
        """Get the request's head and its target from the forge. Returns the target's tip."""
        session, git = self._session, self.git
        if not session.push_url:
            return seen.base or await git("rev-parse", "--verify", session.target_ref)
        async with _fetching[git.folder]:
            if not seen.base or await git.commit_of(session.target_ref) != seen.base:
                await Remote(session, git, {}).fetch_target()
        if not await git.commit_of(seen.head):
            await git(*FETCH, "--", session.push_url, f"refs/heads/{session.branch}", within=_FETCH_SECONDS)
        return await git.commit_of(session.target_ref)

    async def merged(self, base: str, head: str) -> Merged:
        """The files that the target would have after the merge."""
        done = await self.git.attempt("merge-tree", "--write-tree", "--no-messages", base, head)
        if not (tree := done.output.partition("\n")[0]):
            raise GitError("merge-tree", self.git.folder, done)
        return Merged(tree, clean=not done.code)

    async def replayed(self, old_base: str, old_tree: str, base: str) -> str:
        """The tree that the change from `old_base` to `old_tree` gives on `base`. Empty if git lacks one."""
        if old_base == base:
            return old_tree
        try:
            return (await self.git.replay(old_base, old_tree, base))[0]
        except PinardError:
            return ""
