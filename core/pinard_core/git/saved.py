"""A worktree's files, index and position as one commit, and back.

The commit is shaped like a stash: its tree is the files, its first parent is HEAD and its second holds the
index. That one's parents are the session's branch, any merge under way, and the sides of any conflicts.
It has no ignored file, and at most a pointer to a nested repository: `only_here` lists those.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pinard_core.git.runner import Git, both, unquoted
from pinard_core.git.untracked import Untracked, is_repository
from pinard_core.model.record import Record


class Position(Record):
    """The commit's message, after its subject."""

    # The branch that was checked out, or "" for a detached HEAD.
    on: str
    head: str
    # Where the session's own branch was.
    branch: str
    merging: str = ""
    # A tree with the index's conflicts: a folder for each stage, named 1, 2 or 3.
    conflicts: str = ""
    # All of it had been merged, so a restore starts afresh from the target.
    merged: bool = False
    # The untracked files that were too large, as `Untracked` has them.
    left_out: dict[str, tuple[int, int]] = {}


@dataclass(frozen=True)
class Captured:
    commit: str
    position: Position
    uncommitted: bool


async def capture(
    git: Git, path: Path, entry: Path, branch: str, untracked: Sequence[str] | Untracked | None = None
) -> Captured:
    """Commit a worktree's state. `entry` is its git folder, which has the index even if `path` is gone.

    `untracked` are the new files to take, quoted as git lists them. By default it takes all of them.
    """
    own, (position, committed) = await both(git.authored(), _position(git, entry, branch))
    own = own.with_env(GIT_DIR=str(entry))
    if isinstance(untracked, Untracked):
        position, untracked = position.but(left_out=untracked.too_large), untracked.within_limits
    with own.scratch() as (own, scratch):
        # A copy, because a killed git may have left the real index locked.
        own = own.with_env(GIT_INDEX_FILE=f"{scratch}/index")
        if (entry / "index").exists():
            await own.copy(entry / "index", scratch / "index")
        else:
            await own("read-tree", position.head)
        # `write-tree` gives its index a new time, by which a recent edit would pass for no change.
        await own.copy(scratch / "index", scratch / "staged")
        apart = own.with_env(GIT_INDEX_FILE=f"{scratch}/staged")
        (staged, conflicts), files = await both(_index_trees(apart), _files_tree(own, path, untracked))
    position, files = position.but(conflicts=conflicts), files or staged
    commit = await commit_state(own, position, staged, files)
    unfinished = bool(position.merging or position.conflicts or position.left_out)
    return Captured(commit, position, uncommitted={files, staged} != {committed} or unfinished)


async def _position(git: Git, entry: Path, branch: str) -> tuple[Position, str]:
    """Where the worktree is, and the tree of its HEAD. Each git may start a sandbox, so few are run."""
    own = git.with_env(GIT_DIR=str(entry))
    wanted = f"{branch}^{{commit}}\nHEAD^{{commit}}\nMERGE_HEAD^{{commit}}\nHEAD^{{tree}}\n"
    found, on = await both(
        own("cat-file", "--batch-check=%(objectname)", stdin=wanted), own.answer("symbolic-ref", "-q", "HEAD")
    )
    tip, head, merging, tree = ("" if line.endswith(" missing") else line for line in found.split("\n"))
    # HEAD has no commit if its branch was deleted.
    head = head or tip or await git.commit_of("HEAD")
    position = Position(on=on or "", head=head, branch=tip or head, merging=merging)
    return position, tree or await own("rev-parse", f"{head}^{{tree}}")


async def _index_trees(git: Git) -> tuple[str, str]:
    """A tree of the scratch index, and one of its conflicts if it has any."""
    staged = (await git.attempt("write-tree")).output.strip()
    return (staged, "") if staged else await _split_conflicts(git)


async def _files_tree(git: Git, path: Path, untracked: Sequence[str] | None) -> str:
    """A tree of the files, or "" if their folder is gone."""
    if not path.exists():
        return ""
    inside = git.at(path).with_env(GIT_WORK_TREE=str(path))
    await (_add_all(inside) if untracked is None else _add_only(inside, untracked))
    return await inside("write-tree")


async def _add_all(git: Git) -> None:
    if (await git.attempt("add", "--all")).code:
        # git refuses a nested repository that has no commit yet. It lists each nested one with a slash.
        untracked = await git.names("ls-files", "-z", "--others", "--exclude-standard")
        paths = [".", *(f":(exclude,literal){name}" for name in untracked if name.endswith("/"))]
        await git("add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul", stdin="\0".join(paths))


async def _add_only(git: Git, untracked: Sequence[str]) -> None:
    await git("add", "--update")
    if files := "".join(f"{name}\n" for name in untracked if not is_repository(name)):
        # With `--remove`, a file that has just vanished is no error.
        await git("update-index", "--add", "--remove", "--stdin", stdin=files)
    for name in filter(is_repository, untracked):
        # git refuses one that has no commit yet.
        await git.attempt("update-index", "--add", "--", unquoted(name).removesuffix("/"))


async def _split_conflicts(git: Git) -> tuple[str, str]:
    """Take the conflicts out of a scratch index. Returns a tree of the rest, and a tree of them."""
    entries = await _entries(git, "ls-files", "--unmerged")
    await _put(git, (f"0 {id}\t{path}" for _, id, _, path in entries))
    rest = await git("write-tree")
    await git("read-tree", "--empty")
    await _put(git, (f"{mode} {id}\t{_within(stage, path)}" for mode, id, stage, path in entries))
    return rest, await git("write-tree")


def _within(folder: str, path: str) -> str:
    return f'"{folder}/{path[1:]}' if path.startswith('"') else f"{folder}/{path}"


async def _entries(git: Git, *listing: str) -> list[list[str]]:
    """List three fields and a quoted path for each entry."""
    return [[*fields.split(), path] for fields, path in await git.entries(*listing)]


async def _put(git: Git, entries: Iterable[str]) -> None:
    await git("update-index", "--index-info", stdin="".join(f"{entry}\n" for entry in entries))


async def of_commit(git: Git, commit: str, branch: str) -> str:
    """What `capture` would give for a clean checkout of `branch` at that commit."""
    tree, position = f"{commit}^{{tree}}", Position(on=branch, head=commit, branch=commit)
    return await commit_state(await git.authored(), position, tree, tree)


async def with_history(git: Git, work: Captured, others: Sequence[str], *, merged: bool = False) -> str:
    """The captured commit, with a third parent that keeps the other commits."""
    if not (others or merged):
        return work.commit
    git, tree = await git.authored(), f"{work.commit}^{{tree}}"
    kept = await git.commit_tree(tree, others, "Commits left behind\n") if others else ""
    parents = f"{work.commit}^1", f"{work.commit}^2", kept
    return await git.commit_tree(tree, parents, _message(work.position.but(merged=merged)))


def _message(position: Position) -> str:
    # So that a state's fingerprint is the one that earlier releases gave it.
    unused = set() if position.left_out else {"left_out"}
    return f"Work saved by Pinard\n\n{position.model_dump_json(exclude=unused)}\n"


async def commit_state(git: Git, position: Position, staged: str, files: str) -> str:
    """Make the commit, given the trees of the index and of the files."""
    sides = position.conflicts and await git.commit_tree(position.conflicts, [], "The conflicts\n")
    index = await git.commit_tree(staged, [position.branch, position.merging, sides], "The index\n")
    return await git.commit_tree(files, [position.head, index], _message(position))


async def keeping_left_out(git: Git, now: str, to: str) -> tuple[str, str, set[str]]:
    """The two states, changed so that a move from one to the other touches no file that either left out.

    Also returns those files. One that `to` holds, and that has changed since, still stands in the way.
    """
    here, there = await position_of(git, now), await position_of(git, to)
    if there.left_out == here.left_out:
        return now, to, set(here.left_out)
    # Such a file may have shrunk since, or have been committed.
    kept = await _among(git, now, there.left_out)
    # One that `to` holds just as it is costs git nothing more, and need not be written.
    if same := await _among(git, to, here.left_out):
        ids = await git("hash-object", "--stdin-paths", stdin="".join(f"{each[3]}\n" for each in same))
        same = [each for each, id in zip(same, ids.split(), strict=True) if each[2] == id]
    held = {each[3] for each in same}
    left_out = {name: stamp for name, stamp in here.left_out.items() if name not in held}
    return (
        await _with_files(git, now, here, same) if same else now,
        await _with_files(git, to, there.but(left_out=left_out), kept),
        {*there.left_out, *left_out},
    )


async def _among(git: Git, state: str, names: Collection[str]) -> list[list[str]]:
    """The state's entries for those files."""
    return [each for each in await _entries(git, "ls-tree", "-r", state) if each[3] in names] if names else []


async def _with_files(git: Git, state: str, position: Position, entries: Sequence[list[str]]) -> str:
    """The state at that position, with those entries among its files."""
    files = f"{state}^{{tree}}"
    if entries:
        with git.scratch() as (apart, scratch):
            apart = apart.with_env(GIT_INDEX_FILE=f"{scratch}/index")
            await apart("read-tree", state)
            await _put(apart, (f"{mode} {id}\t{path}" for mode, _, id, path in entries))
            files = await apart("write-tree")
    return await commit_state(await git.authored(), position, f"{state}^2^{{tree}}", files)


async def position_of(git: Git, commit: str) -> Position:
    return Position.model_validate_json((await git("cat-file", "commit", commit)).rpartition("\n")[2])


async def fingerprint(git: Git, commit: str) -> str:
    """Give a text that is equal for two commits exactly when they hold the same state."""
    return await git("show", "-s", "--no-show-signature", "--format=%T %b", commit, f"{commit}^2", "--")


async def put_conflicts(git: Git, conflicts: str) -> None:
    """Add `Position.conflicts` to an index that has the rest."""
    for stage in (await git("ls-tree", "--name-only", conflicts)).split():
        entries = await _entries(git, "ls-tree", "-r", f"{conflicts}:{stage}")
        await _put(git, (f"{mode} {id} {stage}\t{path}" for mode, _, id, path in entries))


async def bring_back(git: Git, commit: str, position: Position) -> None:
    """Restore a captured commit into a new worktree, which is on the session's branch."""
    branch = position.on.removeprefix("refs/heads/")
    if not branch or (await git.attempt("checkout", "-qf", branch, "--")).code:
        await git("checkout", "-qf", "--detach", position.head)
    if await git.commit_of("HEAD") == position.head:
        await git("read-tree", "--reset", "-u", commit)
        await git("read-tree", "--reset", f"{commit}^2")
        if position.conflicts:
            await put_conflicts(git, position.conflicts)
        if position.merging:
            await git("update-ref", "MERGE_HEAD", position.merging)
    else:
        # Someone has committed to the branch since. Both are kept, with conflict markers if need be.
        await git("reset", "-q", "--hard")
        await git("clean", "-qfd")
        await (await git.authored()).answer("cherry-pick", "--no-commit", "-m", "1", commit)
        await git("reset", "-q")
