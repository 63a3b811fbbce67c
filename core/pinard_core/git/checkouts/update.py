"""Changes checkouts and refs together, so that a kill at any step leaves all of it done or none.

1. A journal is written, and Pinard takes each checkout's `index.lock` with a link that names the update.
2. The files to be replaced, once proved to be in git, are moved aside. Git writes the new ones, with a copy
   of the index.
3. One ref moves. That decides it.
4. `settle` finishes the update if that ref moved, and puts the old files back if it did not.
"""

import asyncio
import contextlib
import secrets
import shutil
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from weakref import WeakValueDictionary

from pydantic import Field

from pinard_core.git import saved
from pinard_core.git.checkouts import changes as paths
from pinard_core.git.checkouts import obstacles
from pinard_core.git.checkouts.changes import Change, has_file, is_file, parents
from pinard_core.git.checkouts.obstacles import Blocked
from pinard_core.git.checkouts.worktrees import git_folder_of, locked, operation_in, stays, worktree_at
from pinard_core.git.runner import Git, GitError
from pinard_core.git.worktrees import common_folder
from pinard_core.model.errors import Refused
from pinard_core.model.record import Record
from pinard_core.system.files import write_through
from pinard_core.system.processes import MARKER, TimedOut, stop_family

# By journal. A reload makes a new forge while the old one may still be merging.
_turns: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


class Update(Record):
    id: str = Field(default_factory=lambda: f"pinard-{secrets.token_hex(6)}")
    # For the reflog.
    reason: str
    # The checkouts. A relative path starts at git's own folder, and so survives a move.
    folders: tuple[Path, ...]
    # The commits whose trees are the files before and after.
    old: str
    new: str
    # What the index is to hold. If empty, the checkouts are on `ref`, and keep what else they have staged.
    staged: str = ""
    # A tree of conflicts for the index, with a folder for each stage.
    conflicts: str = ""
    # The commit that the checkout is then in the middle of merging.
    merging: str = ""
    # The ref that decides it, where it must be ("" if it is new), and where it goes.
    ref: str
    was: str
    to: str
    # Refs that follow, each with its commit, or "" to delete it.
    then: dict[str, str] = {}
    # What HEAD then becomes: a branch's ref or a commit. If empty, it stays.
    head: str = ""


class RefMoved(Refused):
    """Someone moved the deciding ref first, so nothing was changed."""


async def apply(
    git: Git, journal: Path, update: Update, last_word: Callable[[], Awaitable[None]] | None = None
) -> None:
    """Make the update, or raise with nothing changed. `last_word` runs just before it is decided."""
    await settle(git, journal)
    async with _turns.setdefault(journal, asyncio.Lock()):
        git = git.with_env(**{MARKER: update.id})
        changes = await paths.changes_between(git, update.old, update.new)
        checkouts = [_Checkout(git.at(git.folder / each), update, changes) for each in update.folders]
        for lock in await _ref_locks(git, update):
            if await stays(lock):
                raise Blocked(locked(lock))
        write_through(journal, update.encode())
        try:
            for checkout in checkouts:
                await checkout.write()
            if last_word:
                await last_word()
            await _decide(git, update)
            await _finish(git, journal, update, checkouts)
        except Exception as error:
            # A git that names a lock was not killed: it met someone else's.
            killed = isinstance(error, GitError | TimedOut) and ".lock" not in str(error)
            if not await _recover(git, journal, killed=killed):
                raise


async def settle(git: Git, journal: Path) -> None:
    """Finish or back out of an update that was cut short, if there is one."""
    async with _turns.setdefault(journal, asyncio.Lock()):
        if journal.exists():
            await _recover(git, journal, killed=True)


async def _decide(git: Git, update: Update) -> None:
    try:
        await git("update-ref", "-m", update.reason, update.ref, update.to, update.was)
    except GitError as error:
        if await git.commit_of(update.ref) != update.was:
            raise RefMoved(f"{update.ref.removeprefix('refs/heads/')} has just moved.") from error
        raise


async def _recover(git: Git, journal: Path, *, killed: bool) -> bool:
    """Finish or back out of the journal's update. Returns whether the update was made."""
    update = Update.model_validate_json(journal.read_bytes())
    git = git.with_env(**{MARKER: update.id})
    # A git outlives the daemon that started it.
    await stop_family(marker=update.id)
    folders = [git.folder / each for each in update.folders if (git.folder / each / ".git").exists()]
    changes = await paths.changes_between(git, update.old, update.new)
    checkouts = [_Checkout(git.at(folder), update, changes) for folder in folders]
    for lock in await _ref_locks(git, update) if killed else ():
        # None was there when the update began.
        if await stays(lock):
            lock.unlink(missing_ok=True)
    if await git.holds(await git.commit_of(update.ref), update.to):
        await _finish(git, journal, update, checkouts)
        return True
    for checkout in checkouts:
        await checkout.back_out()
    journal.unlink()
    return False


async def _finish(git: Git, journal: Path, update: Update, checkouts: Sequence["_Checkout"]) -> None:
    await git.update_refs(update.then, "-m", update.reason)
    if update.head.startswith("refs/"):
        await git("symbolic-ref", "HEAD", update.head)
    elif update.head:
        await git("update-ref", "--no-deref", "-m", update.reason, "HEAD", update.head)
    for checkout in checkouts:
        await checkout.finish()
    journal.unlink()


async def _ref_locks(git: Git, update: Update) -> list[Path]:
    """The lock files that exist on the update's refs."""
    own = worktree_at(git).git_folder if git.sandbox else git_folder_of(git.folder)
    common = own if git.sandbox and own else await common_folder(git)
    names = [f"{ref}.lock" for ref in (update.ref, *update.then)]
    if "" in update.then.values():
        names += "packed-refs.lock", "packed-refs.new"
    if any(git.folder / each == git.folder for each in update.folders):
        names.append("HEAD.lock")
    places = ((own if own and name.endswith("HEAD.lock") else common, name) for name in names)
    return [folder / name for folder, name in places if has_file(folder, name)]


class _Checkout:
    """One checkout's part in an update. Which of its scratch files exist tells how far it got."""

    def __init__(self, git: Git, update: Update, changes: Sequence[Change]) -> None:
        self._git, self._update, self._changes = git, update, changes
        self._folder, self._worktree = git.folder, worktree_at(git)
        self._index = self._worktree.git_folder / "index"
        # It exists while git may have written files that are neither accepted nor taken away.
        self._draft = self._worktree.git_folder / f"{update.id}.index"
        self._drafting = git.with_env(GIT_INDEX_FILE=str(self._draft))
        # A linked worktree's git folder may be on another disk, where no file can be renamed to.
        beside = self._folder / ".git"
        self._aside = (beside if beside.is_dir() else self._folder) / f".{update.id}"

    async def write(self) -> None:
        update = self._update
        await self._lock()
        if operation := operation_in(self._worktree):
            raise Blocked(operation)
        if not update.staged and await self._git.answer("symbolic-ref", "-q", "HEAD") != update.ref:
            raise Blocked(f"{self._folder} has just been switched to another branch.")
        if not update.staged and await self._git.commit_of(update.ref) != update.was:
            raise RefMoved(f"{update.ref.removeprefix('refs/heads/')} has just moved.")
        stamps = await asyncio.to_thread(lambda: [paths.stamp(self._folder, c.name) for c in self._changes])
        head = "" if update.staged else update.old
        if reasons := await obstacles.in_the_way(self._git, self._changes, head):
            raise Blocked(" ".join(reasons))
        try:
            await _uninterrupted(lambda: self._move_aside(stamps))
            await self._copy_index()
            if update.staged:
                await self._drafting("read-tree", "--reset", update.old)
            await self._drafting("read-tree", "-m", "-u", "--no-recurse-submodules", update.old, update.new)
            if update.staged:
                await self._drafting("read-tree", "--reset", update.staged)
            if update.conflicts:
                await saved.put_conflicts(self._drafting, update.conflicts)
        except (GitError, OSError) as error:
            cause = error.words if isinstance(error, GitError) else f"{error.strerror}: {error.filename}"
            raise Refused(
                f"The files in {self._folder} could not be written, and are as they were. "
                f"Mend this, and try again: {cause}"
            ) from error

    async def finish(self) -> None:
        if self._draft.exists() and not self._has_lock():
            # Someone deleted the lock, and may have staged something since the draft was made.
            self._draft.unlink()
            await self._lock()
            await self._copy_index()
            if await self._git.commit_of("HEAD") == self._update.to or self._update.staged:
                new = self._update.staged or self._update.new
                await self._drafting.attempt("read-tree", "-m", "-i", self._update.old, new)
        if self._update.merging:
            # Newer gits refuse to make it with `update-ref`.
            merge_head = worktree_at(self._git).git_folder / "MERGE_HEAD"
            write_through(merge_head, f"{self._update.merging}\n".encode())
        if self._draft.exists():
            self._draft.replace(self._index)
        await _uninterrupted(self._tidy)

    async def back_out(self) -> None:
        # With the lock deleted, someone may have staged or committed some of the new files.
        theirs = {} if self._update.staged else await paths.staged_since(self._git, self._update.old)
        if self._draft.exists():
            ours = (c for c in self._changes if is_file(c.new) and c.name not in theirs)
            there = {c.name: c.new for c in ours if has_file(self._folder, c.name)}
            edited = await paths.edited(self._git, there)
            edited -= await paths.half_written(self._git, {name: there[name] for name in edited})
            await _uninterrupted(lambda: self._remove(sorted(there.keys() - edited)))
            self._draft.unlink()
        await _uninterrupted(lambda: self._move_back(set(theirs)))
        await _uninterrupted(self._tidy)

    async def _lock(self) -> None:
        """Take the index's lock as a link, which names its owner from the moment that it exists."""
        while not self._has_lock():
            try:
                self._worktree.lock.symlink_to(self._update.id)
            except FileExistsError:
                if await stays(self._worktree.lock):
                    raise Blocked(locked(self._worktree.lock)) from None

    def _has_lock(self) -> bool:
        lock = self._worktree.lock
        return lock.is_symlink() and lock.readlink().name == self._update.id

    async def _copy_index(self) -> None:
        if self._index.exists():
            await self._git.copy(self._index, self._draft)
        else:
            await self._drafting("read-tree", "--empty")

    def _move_aside(self, stamps: Sequence[tuple[int, ...]]) -> None:
        # A confined filter has run since this was checked.
        worktree_at(self._git)
        self._aside.mkdir()
        (self._aside / ".gitignore").write_text("*\n")
        for number, (change, stamp) in enumerate(zip(self._changes, stamps, strict=True)):
            if is_file(change.old) and (now := paths.stamp(self._folder, change.name)):
                if now != stamp:
                    raise Blocked(obstacles.uncommitted(self._folder, [change.name]))
                (self._folder / change.name).rename(self._aside / str(number))

    def _remove(self, names: Sequence[str]) -> None:
        for name in names:
            if has_file(self._folder, name):
                (self._folder / name).unlink()
        made = {each for c in self._changes if not is_file(c.old) for each in (*parents(c.name), c.name)}
        made |= {c.name for c in self._changes if c.new and is_file(c.old)}
        kept = {each for c in self._changes if c.old for each in parents(c.name)}
        kept |= {c.name for c in self._changes if c.old and not is_file(c.old)}
        for name in sorted(made - kept, reverse=True):
            if paths.found_at(self._folder, name):
                # Only an empty folder goes.
                with contextlib.suppress(OSError):
                    (self._folder / name).rmdir()

    def _move_back(self, theirs: set[str]) -> None:
        for number, change in enumerate(self._changes):
            if change.name in theirs or not has_file(self._aside.parent, f"{self._aside.name}/{number}"):
                continue
            barred = any(has_file(self._folder, parent) for parent in parents(change.name))
            if not barred and not paths.found_at(self._folder, change.name):
                (path := self._folder / change.name).parent.mkdir(parents=True, exist_ok=True)
                (self._aside / str(number)).rename(path)

    def _tidy(self) -> None:
        shutil.rmtree(self._aside, ignore_errors=True)
        self._draft.with_name(f"{self._draft.name}.lock").unlink(missing_ok=True)
        if self._has_lock():
            self._worktree.lock.unlink()


async def _uninterrupted(work: Callable[[], None]) -> None:
    """Run it in a thread, and let no cancel return while it still moves files."""
    done = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        await asyncio.shield(done)
    finally:
        await asyncio.wait([done])
