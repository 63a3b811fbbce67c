"""A worktree's whole state as one commit, and back.

The commit is shaped like a stash: its tree is the files, its first parent is HEAD and its second holds the
index. That one's parents are the session's branch and any merge under way. Ignored files are not saved.
"""

from dataclasses import dataclass
from pathlib import Path

from pinard_core.git import Git
from pinard_core.model.errors import PinardError
from pinard_core.model.record import Record


class Position(Record):
    """The commit's message, after its subject."""

    # The branch that was checked out, or "" for a detached HEAD.
    on: str
    head: str
    # Where the session's own branch was.
    branch: str
    merging: str = ""


@dataclass(frozen=True)
class Captured:
    commit: str
    position: Position
    uncommitted: bool


async def capture(git: Git, path: Path, entry: Path, branch: str) -> Captured:
    """`entry` is the worktree's git folder. If `path` is gone, what it had staged is still there."""
    own = (await git.authored()).with_env(GIT_DIR=str(entry))
    tip = await own.commit_of(branch)
    # HEAD has no commit if its branch was deleted.
    head = await own.commit_of("HEAD") or tip or await git.commit_of("HEAD")
    position = Position(
        on=await own.answer("symbolic-ref", "-q", "HEAD") or "",
        head=head,
        branch=tip or head,
        merging=await own.commit_of("MERGE_HEAD"),
    )
    committed = await own("rev-parse", f"{head}^{{tree}}")
    with own.scratch() as (own, scratch):
        # A copy, because a killed git may have left the real index locked.
        own = own.with_env(GIT_INDEX_FILE=f"{scratch}/index")
        if (entry / "index").exists():
            await own.copy(entry / "index", scratch / "index")
        else:
            await own("read-tree", head)
        # `write-tree` gives its index a new time, by which a recent edit would pass for no change.
        await own.copy(scratch / "index", scratch / "staged")
        apart = own.with_env(GIT_INDEX_FILE=f"{scratch}/staged")
        # An index with conflicts has no tree. The files hold both sides.
        files = staged = (await apart.attempt("write-tree")).output.strip() or committed
        if path.exists():
            inside = own.at(path).with_env(GIT_WORK_TREE=str(path))
            await inside("add", "--all")
            files = await inside("write-tree")
            await _refuse_nested_work(git.at(path), await git.names("ls-tree", "-r", "-z", files))
    commit = await _commit(own, position, staged, files)
    return Captured(commit, position, uncommitted={files, staged} != {committed} or bool(position.merging))


async def of_commit(git: Git, commit: str, branch: str) -> str:
    """What `capture` would give for a clean checkout of `branch` at that commit."""
    tree = f"{commit}^{{tree}}"
    return await _commit(await git.authored(), Position(on=branch, head=commit, branch=commit), tree, tree)


async def _commit(git: Git, position: Position, staged: str, files: str) -> str:
    parents = [word for commit in (position.branch, position.merging) if commit for word in ("-p", commit)]
    index = await git("commit-tree", *parents, "-m", "The index", staged)
    message = ("-m", "Work saved by Pinard", "-m", position.model_dump_json())
    return await git("commit-tree", "-p", position.head, "-p", index, *message, files)


async def position_of(git: Git, commit: str) -> Position:
    return Position.model_validate_json((await git("cat-file", "commit", commit)).rpartition("\n")[2])


async def essence(git: Git, commit: str) -> str:
    """Equal for two commits exactly when they hold the same state."""
    return await git("show", "-s", "--no-show-signature", "--format=%T %b", commit, f"{commit}^2", "--")


async def replace(git: Git, left: str, commit: str, branch: str) -> None:
    """In a worktree whose state `left` holds. Safe to repeat from any point."""
    position = await position_of(git, commit)
    await git("update-ref", "-m", "pinard: checkpoint", branch, position.branch)
    if position.on and await git.commit_of(position.on) == position.head:
        await git("symbolic-ref", "HEAD", position.on)
    else:
        await git("update-ref", "--no-deref", "HEAD", position.head)
    # This ends any merge. With every file in the index, git then removes those that `commit` lacks.
    await git("reset", "-q")
    await git("read-tree", "--reset", left)
    await _unpack(git, commit, position)


async def _unpack(git: Git, commit: str, position: Position) -> None:
    await git("read-tree", "--reset", "-u", commit)
    await git("read-tree", "--reset", f"{commit}^2")
    if position.merging:
        await git("update-ref", "MERGE_HEAD", position.merging)


async def bring_back(git: Git, commit: str, position: Position) -> None:
    """Into a new worktree, which is on the session's branch."""
    if (
        not position.on
        or (await git.attempt("checkout", "-qf", position.on.removeprefix("refs/heads/"), "--")).code
    ):
        await git("checkout", "-qf", "--detach", position.head)
    if await git.commit_of("HEAD") == position.head:
        await _unpack(git, commit, position)
    else:
        # Someone has committed to the branch since. Both are kept, with conflict markers if need be.
        await git("reset", "-q", "--hard")
        await git("clean", "-qfd")
        await (await git.authored()).answer("cherry-pick", "--no-commit", "-m", "1", commit)
        await git("reset", "-q")


async def _refuse_nested_work(git: Git, entries: list[str]) -> None:
    """A commit holds only a pointer to a repository inside the worktree."""
    for name in (entry.partition("\t")[2] for entry in entries if entry.startswith("160000")):
        nested = git.at(git.folder / name)
        if (nested.folder / ".git").exists() and (
            await nested("status", "--porcelain")
            or await nested("rev-list", "-1", "HEAD", "--branches", "--not", "--remotes")
        ):
            raise PinardError(
                f"{nested.folder} is a repository of its own with work that Pinard cannot save, "
                "so the workspace was kept. Push that work, or move it away."
            )
