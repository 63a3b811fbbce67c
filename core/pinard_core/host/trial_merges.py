"""Whether two sessions' commits would conflict. No worktree, index or ref is touched."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from pinard_core.config.schema import Vigne
from pinard_core.git.runner import Git, GitError
from pinard_core.model.sessions import Session
from pinard_core.sandbox.environment import git_environment

# For `merge-tree --write-tree`.
_OLDEST_GIT = (2, 38)


async def touched(env: Mapping[str, str], session: Session, vigne: Vigne) -> list[str]:
    span = f"{session.target_ref}...{session.work.head}"
    return await _git(env, session, vigne).names("diff", "--name-only", "--no-renames", "-z", span, "--")


async def conflicts(env: Mapping[str, str], one: Session, other: Session, vigne: Vigne) -> list[str]:
    """In a repository of its own, which borrows from both clones and has no merge driver of an agent's."""
    where = ("rev-parse", "--path-format=absolute", "--git-path", "objects")
    stores = [await _git(env, session, vigne)(*where) for session in (one, other)]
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


def _git(env: Mapping[str, str], session: Session, vigne: Vigne) -> Git:
    workspace = Path(session.workspace)
    # What a sandboxed session has pushed went through the vigne's repository.
    present = (workspace / ".git").exists() and not session.sandboxed
    return Git(workspace if present else vigne.path, git_environment(env))
