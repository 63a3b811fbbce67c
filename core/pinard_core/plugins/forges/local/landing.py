"""Working out a merge with no checkout, and moving a branch that someone may have checked out."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pinard_core.git import signing
from pinard_core.git.checkouts import update
from pinard_core.git.checkouts.blockers import Users, blockers, fingerprint, users_of
from pinard_core.git.checkouts.changes import Change, changes_between
from pinard_core.git.checkouts.obstacles import Blocked
from pinard_core.git.checkouts.worktrees import operation_in, worktrees_of
from pinard_core.git.runner import Git
from pinard_core.model.errors import Refused
from pinard_core.plugins.forges.local.records import Candidate, Landing


async def candidate_of(git: Git, head: str, base: str) -> Candidate:
    tree = await git.answer("merge-tree", "--write-tree", "--no-messages", base, head)
    return Candidate(head=head, base=base, tree=tree or "")


async def merge_commit(git: Git, candidate: Candidate, message: str, *, signed: bool = False) -> str:
    make = signing.commit_tree if signed else Git.commit_tree
    parents = candidate.base, candidate.head
    return await make(await git.authored(), candidate.tree, parents, f"{message.strip()}\n")


class Clearance(NamedTuple):
    """What was in a candidate's way at the last look."""

    candidate: Candidate
    changes: Sequence[Change]
    fingerprint: int | None = None
    blockers: tuple[str, ...] = ()

    async def has_changed(self, users: Users) -> bool:
        return await fingerprint(users, self.changes) != self.fingerprint


async def clearance_of(git: Git, target: str, candidate: Candidate, last: Clearance | None) -> Clearance:
    """Look at the target's checkouts. Git reads their files only if they have changed since `last`."""
    users = await users_of(git, await worktrees_of(git), target)
    if not last or last.candidate != candidate:
        try:
            last = Clearance(
                candidate, await changes_between(git, candidate.base, candidate.tree or candidate.base)
            )
        except Refused as refusal:
            return Clearance(candidate, (), await fingerprint(users, ()), (str(refusal),))
    if (now := await fingerprint(users, last.changes)) == last.fingerprint:
        return last
    return Clearance(
        candidate, last.changes, now, tuple(await blockers(git, users, candidate.base, last.changes))
    )


async def move(git: Git, journal: Path, target: str, landing: Landing) -> None:
    """Move the branch, and the files of its checkouts with it. If it raises, nothing has changed."""
    users = (await users_of(git, await worktrees_of(git), target)).worktrees
    if operation := next(filter(None, map(operation_in, users)), ""):
        raise Blocked(operation)
    plan = update.Update(
        reason="pinard: merge",
        folders=tuple(user.folder for user in users),
        old=landing.base,
        new=landing.commit,
        ref=f"refs/heads/{target}",
        was=landing.base,
        to=landing.commit,
    )
    await update.apply(git, journal, plan)
