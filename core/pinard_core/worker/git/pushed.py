"""Takes in what others did to the session's branch on the forge, and keeps their commits from being lost.

`given` is the forge's commit as the workspace last took it in, `theirs` is the forge's commit now, and
`tip` is the workspace's.
"""

from collections.abc import Collection, Sequence

from pinard_core.git.runner import Git
from pinard_core.worker.git.branch import Branch, Mendable, commits


async def identities(git: Git, tip: str, *others: str) -> dict[str, str]:
    """By commit, for those that the others lack: its author, date and subject, which a rebase keeps."""
    return await _identities(git, "--no-merges", tip, "--not", *filter(None, others))


async def _identities(git: Git, *span: str) -> dict[str, str]:
    listed = await git(
        "log", "--no-show-signature", "--format=%H %ae %at %s", "--ignore-missing", *span, "--"
    )
    return dict(line.partition(" ")[::2] for line in listed.split("\n") if line)


async def edits_by_others(
    git: Git, given: str, theirs: str, own: Collection[str], base: Sequence[str]
) -> list[str]:
    """The ids of new commits whose identity hides a person's work: amended ones, and merges with edits."""
    span = ("--ignore-missing", "--right-only", f"{given}...{theirs}", "--not", *base, "--")
    changed = (await git("rev-list", "--cherry-pick", "--no-merges", *span)).split()
    named = await identities(git, theirs, given, *base)
    found = [commit for commit in changed if named.get(commit) in own]
    for merge in (await git("rev-list", "--merges", *span)).split():
        if await git(
            "show", "--no-show-signature", "--format=", "--remerge-diff", "--name-only", merge, "--"
        ):
            found.append(merge)
    return found


async def dropped_others(
    git: Git, given: str, tip: str, others: Collection[str], base: Sequence[str]
) -> dict[str, str]:
    """Those of other people's commits that a push of `tip` over `given` would remove."""
    gone = await identities(git, given, tip, *base)
    kept = set((await identities(git, tip, given, *base)).values())
    dropped = {commit: who for commit, who in gone.items() if who in others and who not in kept}
    lost = await _identities(git, "--cherry-pick", "--left-only", f"{given}...{tip}")
    return dropped | {commit: who for commit, who in lost.items() if commit in others}


async def take_in(git: Git, branch: Branch, given: str, theirs: str) -> None:
    """Move the branch so that it has all of `theirs`, the agent's unpushed commits, and nothing else."""
    tip = await git.commit_of(branch.ref)
    dropped = set(await commits(git, given, theirs, *branch.base)) if given else set()
    beyond = set(await commits(git, tip, theirs, *branch.base))
    if await git.contains(tip, theirs) and beyond.isdisjoint(dropped):
        return
    await branch.require_rest()
    unpushed = await commits(git, tip, given, theirs, *branch.base)
    rewritten = given and not await git.contains(tip, given)
    # If it has none of the session's work, as after a merge, there is nothing to combine.
    if not (await commits(git, tip, *branch.base) if rewritten else unpushed):
        await branch.move(theirs)
    elif rewritten:
        raise Mendable(
            "diverged",
            f"Someone else has pushed to the branch, and its history was rewritten here too. Reset it to "
            f"their commit {theirs}, and make the change again as new commits. It is now at {tip}.",
        )
    elif dropped:
        await _replay(await git.authored(), branch, given, theirs, tip)
    else:
        await _merge(await git.authored(), branch, theirs, tip)


async def _merge(git: Git, branch: Branch, theirs: str, tip: str) -> None:
    """Merge `theirs` into the branch. It is done aside, so a conflict or a crash changes no file."""
    if not (tree := await git.answer("merge-tree", "--write-tree", tip, theirs)):
        raise Mendable(
            "diverged",
            f"Someone else has pushed to the branch, and their change conflicts with the agent's. Run "
            f"`git merge {theirs}`, and resolve the conflicts.",
        )
    message = f"Merge what was pushed to {branch.name}"
    await branch.move(await git("commit-tree", "-p", tip, "-p", theirs, "-m", message, tree))


async def _replay(git: Git, branch: Branch, given: str, theirs: str, tip: str) -> None:
    """Rebase the unpushed commits. A merge would bring back dropped commits, or double rebased ones."""
    refusal = Mendable(
        "diverged",
        f"The branch was rebased or force-pushed on the forge, and is now at {theirs}. Move the commits made "
        f"since {given} onto it, as with `git rebase --onto {theirs} {given}`. Do not merge it: that would "
        "bring back what was removed.",
    )
    onto = theirs
    listed = await git("rev-list", "--reverse", "--parents", f"{given}..{tip}", "--")
    for commit, *parents in map(str.split, listed.splitlines()):
        if len(parents) != 1 or not (onto := await _pick(git, commit, parents[0], onto)):
            raise refusal
    await branch.move(onto)


async def _pick(git: Git, commit: str, parent: str, onto: str) -> str:
    """A cherry-pick that touches no file. "" on a conflict, and `onto` if that has the change already."""
    tree, conflicts = await git.replay(parent, commit, onto)
    if conflicts:
        return ""
    if tree == await git("rev-parse", f"{onto}^{{tree}}"):
        return onto
    form = ("-s", "--no-show-signature", "--encoding=UTF-8", "--date=raw", "--format=%an%n%ae%n@%ad%n%B")
    name, email, date, message = (await git("show", *form, commit, "--")).split("\n", 3)
    author = git.with_env(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=date)
    return await author.with_settings("i18n.commitEncoding=UTF-8")(
        "commit-tree", "-p", onto, tree, stdin=message
    )
