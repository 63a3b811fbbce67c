"""Noticing that a person has squashed a branch into its target by hand."""

from pinard_core.git.runner import Git
from pinard_core.plugins.forges.local.records import Candidate


async def is_squashed(git: Git, candidate: Candidate) -> bool:
    """Whether the branch changes something, and a commit made on the target itself has all of that."""
    head, base = candidate.head, candidate.base
    if candidate.tree != await git("rev-parse", f"{base}^{{tree}}"):
        return False
    changed = await git.names("diff", "-z", "--name-only", "--no-renames", f"{base}...{head}", "--")
    if not changed:
        return False
    # Pinard lands only merge commits, so another session's equal change is not taken for a squash.
    own = ("-1", "--first-parent", "--no-merges", f"{head}..{base}", "--", f":(literal){changed[0]}")
    return bool(await git("rev-list", *own))
