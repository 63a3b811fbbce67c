"""Turns a workspace's state into one commit for a person, and what they hand back into a checkpoint."""

from collections.abc import Sequence
from pathlib import Path

from pinard_core.git import lfs, saved
from pinard_core.git.remote import fetch_from
from pinard_core.git.runner import Git
from pinard_core.git.worktrees import snapshot_of
from pinard_core.model.errors import Refused
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip
from pinard_core.model.workspaces.takeovers import Transfer, changes_for_the_agent
from pinard_core.plugins.workspaces.source import Source
from pinard_core.worker.git import pushed

_UNCOMMITTED = "Commit the agent's unfinished work\n"
_ARRIVING = "refs/pinard/arriving"


async def as_one_commit(git: Git, state: str) -> str:
    """The state's HEAD, with a commit on top for anything uncommitted. The same state gives the same id."""
    head, files, committed = (
        await git("rev-parse", f"{state}^1", f"{state}^{{tree}}", f"{state}^1^{{tree}}")
    ).split()
    if files == committed:
        return head
    date = await git("show", "-s", "--no-show-signature", "--format=@%ct +0000", head, "--")
    dated = (await git.authored()).with_env(GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)
    return await dated.commit_tree(files, [head], _UNCOMMITTED)


async def send_out(git: Git, repository: Path, commit: str) -> None:
    """Give the project's repository the commit, so that the person's git never reads the workspace."""
    await fetch_from(git, git.at(repository), commit)
    await lfs.carry(git.folder, git.at(repository))


async def handed_back(git: Git, session: Session, transfer: Transfer, present: str) -> str:
    """The checkpoint for what the person hands back, or "" if the workspace is like that already."""
    if not transfer.state:
        return ""
    await _bring_in(git, transfer.repository, transfer.state)
    tip, files = (await git("rev-parse", f"{transfer.state}^1", f"{transfer.state}^{{tree}}")).split()
    now, head = await as_one_commit(git, present), await git.commit_of(f"{present}^1")
    if now != transfer.taken:
        files = await _with_edits_by_hand(git, transfer, present)
        if tip == transfer.taken:
            tip = head
    elif tip == now:
        # They committed nothing, so what the agent left uncommitted is still that.
        tip = head
    if (tip, files) == (head, await git("rev-parse", f"{present}^{{tree}}")):
        return ""
    position = saved.Position(on=f"refs/heads/{session.local_branch}", head=tip, branch=tip)
    return await saved.commit_state(await git.authored(), position, f"{tip}^{{tree}}", files)


async def _bring_in(git: Git, repository: Path, commit: str) -> None:
    if (repository / ".git/lfs").exists() and (snapshot_of(git.folder) / "objects").exists():
        # A workspace with a repository of its own finds LFS files there.
        await (await Source.read(git.at(repository))).link(snapshot_of(git.folder))
    if not await git.commit_of(commit):
        receiver = f"--receive-pack={git.serving('receive-pack')}"
        how = ("--no-follow-tags", "--no-recurse-submodules", "--no-signed", receiver)
        await git.at(repository)("push", *how, "--", git.folder, f"+{commit}:{_ARRIVING}")
        await git.update_refs({_ARRIVING: ""})


async def _with_edits_by_hand(git: Git, transfer: Transfer, present: str) -> str:
    """The person's files, with whatever was changed in the workspace itself while they had it."""
    files, conflicts = await git.replay(transfer.taken, present, transfer.state)
    if conflicts:
        raise Refused(
            f"Someone has edited the workspace, {git.folder}, and that conflicts with your changes in "
            f"{clip(', '.join(conflicts), 500)}. Make those files the same in both, and hand it back again."
        )
    return files


async def others_after(
    git: Git, others: Sequence[str], left: str, to: str, base: Sequence[str]
) -> tuple[str, ...]:
    """`Memory.others` with the person's commits, and without those that they removed."""
    before, after = f"{left}^1", f"{to}^1"
    gone = await pushed.identities(git, before, after, *base)
    new = await pushed.identities(git, after, before, *base)
    removed = {*gone, *gone.values()} - {*new.values()}
    theirs = (who for who in new.values() if who not in gone.values())
    return tuple(dict.fromkeys((*(each for each in others if each not in removed), *theirs)))


async def news(git: Git, by: str, left: str, to: str, base: Sequence[str]) -> str:
    """Tells the agent how the checkpoint `to` differs from `left`."""

    async def commits(tip: str, other: str) -> list[str]:
        form = ("--no-show-signature", "--format=%h %s (%an)", "--ignore-missing", "-z")
        return await git.names("log", *form, f"{tip}^1", "--not", f"{other}^1", *base, "--")

    files = [" ".join(each) for each in await git.entries("diff-tree", "-r", "--name-status", left, to, "--")]
    return changes_for_the_agent(by, await commits(to, left), await commits(left, to), files)
