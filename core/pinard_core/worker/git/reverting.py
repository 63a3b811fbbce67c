"""Takes a merge back with git alone, where there is no doubt about what it brought."""

from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.model.messages import InboxMessage


async def revert(git: Git, order: InboxMessage, target: str) -> bool:
    """Commit the revert. Returns False, with the workspace as it was, if that takes an agent."""
    git = await git.authored()
    if order.commit in await git("log", "--no-show-signature", "--format=%b", f"{target}..HEAD", "--"):
        # It was done before a crash.
        return True
    if await git("status", "--porcelain", "-uno") or not (ends := await _brought(git, order)):
        return False
    before, after = ends
    whole = await git("commit-tree", "-p", before, "-m", "The merge", f"{after}^{{tree}}")
    if (await git.attempt("revert", "--no-commit", whole)).code:
        await git("reset", "-q", "--hard")
        return False
    if await git.answer("diff", "--cached", "--quiet") is not None:
        await git("reset", "-q")
        raise PinardError("There is nothing to revert: those changes are gone from the target already.")
    await git("commit", "--quiet", "--file=-", stdin=order.message)
    return True


async def _brought(git: Git, order: InboxMessage) -> tuple[str, str] | None:
    """Two commits that differ by the merged work. A fast-forward leaves no mark of where that began."""
    head, landed = await git.commit_of(order.commit), await git.commit_of(order.merged_as)
    if not (head and landed):
        return None
    if await git.commit_of(f"{landed}^2") == head:
        return f"{landed}^1", landed
    # Squashed or rebased.
    fork = await git.answer("merge-base", landed, head)
    return (fork, head) if fork and fork != head else None
