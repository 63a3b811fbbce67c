"""Trial merges: what a merge would land, and whether two sessions' commits would conflict.

A merge's preview is made in the vigne's own repository, where no agent can falsify it.
"""

import asyncio
import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from pinard_core.config.schema import Vigne
from pinard_core.git.remote import FETCH, Remote
from pinard_core.git.runner import Git, GitError
from pinard_core.model.errors import PinardError
from pinard_core.model.forge import Snapshot
from pinard_core.model.sessions import Session
from pinard_core.sandbox.environment import git_environment

_FETCH_SECONDS = 120
# A target that moves stirs every session of its repository, and one fetch serves them all.
_fetching: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)
# For `merge-tree --write-tree`.
_OLDEST_GIT = (2, 38)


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
            ref = (seen.from_fork and seen.head_ref) or f"refs/heads/{session.branch}"
            await git(*FETCH, "--", session.push_url, ref, within=_FETCH_SECONDS)
        return await git.commit_of(session.target_ref)

    async def merged(self, base: str, head: str) -> Merged:
        """The files that the target would have after the merge."""
        done = await self.git.attempt("merge-tree", "--write-tree", "--no-messages", base, head)
        if not (tree := done.output.partition("\n")[0]):
            raise GitError("merge-tree", self.git.folder, done)
        return Merged(tree, clean=not done.code)

    async def lengths(self, commit: str, paths: Collection[str]) -> dict[str, int]:
        """How many lines each of those files has in the commit. One that is not there is left out."""
        named = [f":(top,literal){path}" for path in paths if not {"", ".", ".."} & {*path.split("/")}]
        found = named and await self.git.answer("grep", "-cz", "--no-color", "-e", "", commit, "--", *named)
        counts = (line.removeprefix(f"{commit}:").partition("\0") for line in (found or "").splitlines())
        return {path: int(count) for path, _, count in counts if path in paths}

    async def replayed(self, old_base: str, old_tree: str, base: str) -> str:
        """The tree that the change from `old_base` to `old_tree` gives on `base`. Empty if git lacks one."""
        if old_base == base:
            return old_tree
        try:
            return (await self.git.replay(old_base, old_tree, base))[0]
        except PinardError:
            return ""


async def touched(env: Mapping[str, str], session: Session, vigne: Vigne) -> list[str]:
    span = f"{session.target_ref}...{session.work.head}"
    return await _git_of(env, session, vigne).names("diff", "--name-only", "--no-renames", "-z", span, "--")


async def conflicts(env: Mapping[str, str], one: Session, other: Session, vigne: Vigne) -> list[str]:
    """Merge in a scratch repository, which borrows from both clones and has no merge driver of an agent's."""
    where = ("rev-parse", "--path-format=absolute", "--git-path", "objects")
    stores = [await _git_of(env, session, vigne)(*where) for session in (one, other)]
    with tempfile.TemporaryDirectory() as scratch:
        git = Git(Path(scratch), git_environment(env))
        await git.require(_OLDEST_GIT, "Finding collisions")
        hashes = "sha256" if len(one.work.head) == 64 else "sha1"
        await git("init", "-q", "--bare", "--template=", f"--object-format={hashes}")
        (git.folder / "objects/info/alternates").write_text("\n".join(stores))
        how = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z")
        merged = await git.attempt(*how, one.work.head, other.work.head)
    tree, *paths = merged.output.split("\0")
    if not tree:
        raise GitError("merge-tree", vigne.path, merged)
    return [path for path in paths if path]


def _git_of(env: Mapping[str, str], session: Session, vigne: Vigne) -> Git:
    workspace = Path(session.workspace)
    # What a sandboxed session has pushed went through the vigne's repository.
    present = (workspace / ".git").exists() and not session.sandboxed
    return Git(workspace if present else vigne.path, git_environment(env))
