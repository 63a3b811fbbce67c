"""Working out a merge with no checkout, and moving a branch that someone may have checked out."""

from pathlib import Path

from pinard_core import signing
from pinard_core.git import Git, GitError
from pinard_core.model.errors import Refused
from pinard_core.model.text import clip
from pinard_core.plugins.scms.local.records import Candidate, Landing
from pinard_core.plugins.workspaces.checkout import worktrees_lock

_NAMES = ("diff", "--name-only", "--no-renames", "-z")


async def candidate_of(git: Git, head: str, base: str) -> Candidate:
    tree = await git.answer("merge-tree", "--write-tree", "--no-messages", base, head)
    return Candidate(head=head, base=base, tree=tree or "")


async def merge_commit(git: Git, candidate: Candidate, message: str) -> str:
    parents = ("-p", candidate.base, "-p", candidate.head)
    return await (await git.authored())("commit-tree", *parents, candidate.tree, stdin=f"{message.strip()}\n")


async def final_commit(git: Git, candidate: Candidate, message: str) -> str:
    """The merge commit that lands, which is signed where the user's git signs."""
    if not await signing.is_wanted(git):
        return await merge_commit(git, candidate, message)
    parents = candidate.base, candidate.head
    return await signing.commit_tree(await git.authored(), candidate.tree, parents, f"{message.strip()}\n")


async def check_clear(git: Git, target: str, landing: Landing) -> None:
    """Refuse if the merge would touch a file that someone has not committed."""
    for checkout in await _checkouts(git, target):
        changed = set(await git.names(*_NAMES, landing.base, landing.commit))
        edited = {*await checkout.names(*_NAMES), *await checkout.names(*_NAMES, "--cached")}
        added = await git.names(*_NAMES, "--diff-filter=A", landing.base, landing.commit)
        # git itself would overwrite an ignored file.
        present = {name for name in added if (checkout.folder / name).is_file()}
        if names := sorted(changed & edited | present):
            raise Refused(
                f"Uncommitted files in {checkout.folder} are in the way: {clip(', '.join(names), 1000)}. "
                "Commit, stash or move them, then merge again."
            )


async def move(git: Git, target: str, old: str, new: str) -> bool:
    """False if the branch is no longer at `old`."""
    try:
        await git("update-ref", "-m", "pinard: merge", f"refs/heads/{target}", new, old)
    except GitError:
        if await git.commit_of(f"refs/heads/{target}") == old:
            raise
        return False
    return True


async def update_checkouts(git: Git, target: str, landing: Landing) -> None:
    """Bring their files along with the branch, which has moved. If that fails, the branch moves back."""
    for checkout in await _checkouts(git, target):
        try:
            await checkout.attempt("update-index", "-q", "--refresh")
            await checkout("read-tree", "-m", "-u", landing.base, landing.commit)
        except GitError as error:
            await move(git, target, landing.commit, landing.base)
            raise Refused(f"Could not update the files in {checkout.folder}: {error.words}") from error


async def _checkouts(git: Git, target: str) -> list[Git]:
    async with worktrees_lock(git):
        listing = await git("worktree", "list", "--porcelain", "-z")
    entries = (entry.split("\0") for entry in listing.split("\0\0"))
    paths = [
        Path(lines[0].removeprefix("worktree "))
        for lines in entries
        if f"branch refs/heads/{target}" in lines
    ]
    return [git.at(path) for path in paths if (path / ".git").exists()]
