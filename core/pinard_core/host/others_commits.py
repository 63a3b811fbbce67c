"""Carries what other people pushed to a session's branch over to a checkpoint that lacks it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pinard_core.git import saved
from pinard_core.git.runner import Git
from pinard_core.model.errors import Refused
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip

_MESSAGE = "Take back a turn's work, and keep what others pushed"


class _Commit(NamedTuple):
    id: str
    parents: str
    committer: str
    # As in `Memory.others`: its author, date and subject, which a rebase keeps.
    identity: str


async def kept(
    git: Git, session: Session, checkpoint: str, tips: Sequence[str], known: Collection[str]
) -> str:
    """The checkpoint, with what others have added to `tips` since. Raises Refused on a conflict.

    `known` are the identities of the commits that the worker saw others push, and the ids of their edits.
    """
    git = await git.authored()
    there = (await saved.position_of(git, checkpoint)).branch
    target = await git.commit_of(session.target_ref)
    for commit, base in await _by_others(git, session, there, tips, known):
        # Their commit stays in the history, so whatever it has of the target must stay in the files.
        if target and (newest := await git.answer("merge-base", commit, target)):
            tip = (await saved.position_of(git, checkpoint)).branch
            if (shared := await git.answer("merge-base", tip, newest)) and shared != newest:
                checkpoint = await _with_change(git, checkpoint, shared, newest)
        checkpoint = await _with_change(git, checkpoint, base, commit)
    tip = (await saved.position_of(git, checkpoint)).branch
    for commit in (await git("rev-list", "--ignore-missing", *tips, "--not", tip, "--")).split():
        if commit in known:
            raise Refused(
                f"Someone else's edits in {await _named(git, commit)} cannot be parted from this turn's, so "
                "nothing was changed. Ask the agent to take its change back and keep theirs."
            )
    return checkpoint


async def _named(git: Git, commit: str) -> str:
    return clip(await git("log", "-1", "--no-show-signature", '--format=%h ("%s") by %cn', commit, "--"), 300)


async def with_tip(git: Git, checkpoint: str, tip: str, trees: Sequence[str] = ()) -> str:
    """The checkpoint with its branch at `tip`. `trees` replace those of its index and its files."""
    position = await saved.position_of(git, checkpoint)
    head = tip if position.head == position.branch else position.head
    staged, files = trees or _trees(checkpoint)
    return await saved.commit_state(await git.authored(), position.but(head=head, branch=tip), staged, files)


def _trees(checkpoint: str) -> list[str]:
    return [f"{checkpoint}^2^{{tree}}", f"{checkpoint}^{{tree}}"]


async def _by_others(
    git: Git, session: Session, there: str, tips: Sequence[str], known: Collection[str]
) -> list[tuple[str, str]]:
    """Other people's commits that `there` lacks, oldest first, each with the commit that it changes."""
    own, target = await git("config", "user.email"), session.target_ref
    originals = {each.identity: each for each in await _log(git, there, tips[0], target)}
    # An unconfined agent can pull by itself, unseen by its worker.
    pulled = {each.id for each in await _log(git, f"refs/remotes/origin/{session.branch}", there, target)}
    found: dict[str, tuple[str, str]] = {}
    for place, tip in enumerate(tips):
        seen = set(found)
        for commit in await _log(git, tip, there, target, *tips[:place]):
            is_theirs = commit.identity in known or (commit.id in pulled and commit.committer != own)
            if original := originals.get(commit.identity):
                if commit.committer not in (own, original.committer):
                    found.setdefault(commit.identity, (commit.id, original.id))
            elif is_theirs and commit.parents and commit.identity not in seen:
                # Two commits of one second can share an identity.
                found[commit.id if commit.identity in found else commit.identity] = commit.id, commit.parents
    return list(found.values())


async def _log(git: Git, tip: str, *others: str) -> list[_Commit]:
    order = ("--reverse", "--topo-order", "--no-merges", "--ignore-missing", "--no-commit-header")
    listed = await git(
        "rev-list", *order, "--format=%H%x00%P%x00%ce%x00%ae %at %s", tip, "--not", *others, "--"
    )
    return [_Commit(*line.split("\0", 3)) for line in listed.split("\n") if line]


async def _with_change(git: Git, checkpoint: str, base: str, commit: str) -> str:
    position = await saved.position_of(git, checkpoint)
    tree = await _applied(git, position.branch, base, commit)
    tip = commit
    if tree != await git("rev-parse", f"{commit}^{{tree}}"):
        # Their commit builds on work that is to go, so a further commit takes that work out.
        follows = await git.contains(commit, position.branch)
        parents = ("-p", commit) if follows else ("-p", position.branch, "-p", commit)
        tip = await git("commit-tree", *parents, "-m", _MESSAGE, tree)
    on_branch = _trees(checkpoint) if position.head == position.branch else []
    return await with_tip(
        git, checkpoint, tip, [await _applied(git, each, base, commit) for each in on_branch]
    )


async def _applied(git: Git, onto: str, base: str, commit: str) -> str:
    """The tree of `onto`, with the change from `base` to `commit`."""
    tree, conflicts = await git.replay(base, commit, onto)
    if conflicts:
        raise Refused(
            f"Someone else's commit {await _named(git, commit)} conflicts with this in "
            f"{clip(', '.join(conflicts), 500)}, so nothing was changed. "
            "Ask the agent to take its change back and keep theirs."
        )
    return tree
