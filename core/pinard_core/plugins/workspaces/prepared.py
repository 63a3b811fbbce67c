"""Prepared checkouts: one waits for each project in use, with its `post_create` already run.

Each is built where it will be used, since a virtual environment breaks when it is moved. Its record and its
sandbox's home lie in a folder under `.state/prepared`. Whoever renames that folder owns the checkout.
"""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from pinard_core.config.schema import Vigne
from pinard_core.git import worktrees
from pinard_core.git.runner import Git
from pinard_core.git.worktrees import snapshot_of
from pinard_core.model.errors import PinardError
from pinard_core.model.names import digest
from pinard_core.model.record import Record, utc_now
from pinard_core.plugins.workspaces import inventory, staleness
from pinard_core.plugins.workspaces.checkout import Checkout
from pinard_core.plugins.workspaces.other_checkout import refuse_symlinks
from pinard_core.plugins.workspaces.preparation import forget_reads, prepare, read_since
from pinard_core.plugins.workspaces.source import Source
from pinard_core.sandbox.description import Sandbox
from pinard_core.system.files import write_through
from pinard_core.system.processes import MARKER, stop_family

log = logging.getLogger(__name__)

_RECORD = "prepared.json"
CLAIMED = "prepared"
# In the snapshot's folder, until someone takes the checkout.
_UNUSED = "unused"
_KEPT_FOR = timedelta(days=14)
# The agent that has just been launched gets the processor first.
_HEAD_START_SECONDS = 1.0


class Prepared(Record):
    format: Literal[1] = 1
    project: str
    use: str
    recipe: str
    repository: Path
    path: Path
    since: datetime
    # Empty until it is whole.
    commit: str = ""
    # `Source.fingerprint`.
    git_settings: str = ""
    # Whether `git status` shows nothing.
    clean: bool = False
    # Whether its set-up depends on every file.
    builds: bool = False
    gaps: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """How to prepare a checkout of one project, for one use."""

    project: str
    use: Literal["work", "checks"]
    vigne: Vigne
    workspaces: Path
    # The default branch, so that only reviewed code runs in what another session will get.
    ref: str
    separate: bool
    # By the checkout's path. None if it is not confined.
    sandbox: Callable[[Path], Sandbox] | None
    git_env: Mapping[str, str] = field(repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    forge_env: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def key(self) -> str:
        vigne = self.vigne
        links = [name for name in vigne.symlinks if (vigne.path / name).exists()]
        where = (vigne.path, self.workspaces, self.separate, bool(self.sandbox), self.git_env.get("PATH"))
        return digest(
            repr((where, links, vigne.post_create, vigne.ignore, vigne.pass_env, vigne.sandbox_read))
        )

    def made(self, record: Prepared) -> bool:
        return (record.project, record.use) == (self.project, self.use)


class Pool:
    """The prepared checkouts of one process, which is the only one to build them for that use."""

    def __init__(self, state: Path) -> None:
        self._state = state
        # By project.
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def claim(self, recipe: Recipe, folder: Path) -> Prepared | None:
        """Give the project's checkout, if one is ready, to whatever owns `folder`. Safe to repeat."""
        if not (folder / CLAIMED).exists() and (ready := self._ready(recipe)):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            # `pinard gc` may be quicker.
            with contextlib.suppress(FileNotFoundError):
                ready.rename(folder / CLAIMED)
        if record := claimed(folder):
            (snapshot_of(record.path) / _UNUSED).unlink(missing_ok=True)
            for own in (folder / CLAIMED).iterdir():
                if own.is_dir() and not (folder / own.name).exists():
                    own.rename(folder / own.name)
        return record

    def refill(self, recipe: Recipe) -> None:
        """Prepare the next in the background, unless it would save nothing. A failure is not tried again."""
        if recipe.project not in self._tasks:
            task = self._tasks[recipe.project] = asyncio.create_task(self._refill(recipe))
            task.add_done_callback(lambda _: self._tasks.pop(recipe.project))

    def tidy(self, projects: Collection[str], git_env: Mapping[str, str]) -> None:
        """Run `collect` in the background."""

        async def quietly() -> None:
            try:
                await collect(self._state, projects, git_env)
            except (PinardError, OSError) as error:
                log.warning("Could not remove a prepared workspace. %s", error)

        self._tasks[""] = asyncio.create_task(quietly())

    async def close(self) -> None:
        """Stop building. One that is half built is cleared away at the next `refill`."""
        for task in (tasks := [*self._tasks.values()]):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _ready(self, recipe: Recipe) -> Path | None:
        whole = ((folder, record) for folder, record in _waiting(self._state) if record.commit)
        fitting = (folder for folder, record in whole if recipe.made(record) and record.recipe == recipe.key)
        return next(fitting, None)

    async def _refill(self, recipe: Recipe) -> None:
        await asyncio.sleep(_HEAD_START_SECONDS)
        try:
            ready = self._ready(recipe)
            for folder, record in _waiting(self._state):
                if _is_old(record) or (recipe.made(record) and folder != ready):
                    await _withdraw(folder, recipe.git_env)
            if (recipe.separate or recipe.vigne.post_create) and not self._ready(recipe):
                await self._build(recipe)
        except (PinardError, OSError) as error:
            log.warning("No workspace is prepared for %s. %s", recipe.project, error)

    async def _build(self, recipe: Recipe) -> None:
        name = f"{recipe.project}-{recipe.use}-{secrets.token_hex(4)}"
        folder, path = _pool_folder(self._state) / name, recipe.workspaces / name
        marker = {MARKER: digest(str(path))}
        sandbox = recipe.sandbox(path).but(own_home=folder / "home") if recipe.sandbox else None
        git = Git(recipe.vigne.path, {**recipe.git_env, **marker}, sandbox=sandbox)
        if not (commit := await git.commit_of(recipe.ref)):
            return
        record = Prepared(
            project=recipe.project,
            use=recipe.use,
            recipe=recipe.key,
            repository=git.folder,
            path=path,
            since=utc_now(),
        )
        write_through(folder / _RECORD, record.encode())
        try:
            snapshot_of(path).mkdir(parents=True)
            (snapshot_of(path) / _UNUSED).touch()
            made = Checkout(await Source.read(git), git.at(path), recipe.separate, recipe.forge_env)
            record = record.but(git_settings=made.source.fingerprint())
            await made.make(commit, commit)
            tracked = await made.git.names("ls-files", "-z") if recipe.vigne.post_create else []
            await asyncio.to_thread(forget_reads, path, tracked)
            try:
                await prepare(made.git, recipe.vigne, {**recipe.env, **marker})
            finally:
                # No session would know to stop what the set-up left running.
                await stop_family(marker=marker[MARKER])
            read = await asyncio.to_thread(read_since, path, tracked)
            if recipe.use == "work":
                await inventory.note_set_up(made.git)
            record = await _described(record.but(commit=commit), made, recipe.vigne, read)
            write_through(folder / _RECORD, record.encode())
        except (PinardError, OSError):
            await _withdraw(folder, recipe.git_env)
            raise


async def set_up(
    made: Checkout, spare: Prepared | None, commit: str, base: str, vigne: Vigne
) -> Prepared | None:
    """Bring a claimed checkout to `commit`. If there is none or its set-up is outdated, make a bare one."""
    # The user may have installed the project in a linked folder since the spare was prepared.
    refuse_symlinks(vigne)
    if spare:
        try:
            if updated := await _updated(made, spare, commit, base, vigne):
                made.gaps[:0] = [gap for gap in spare.gaps if gap not in made.gaps]
                return updated
        except (PinardError, OSError) as error:
            log.warning("%s is made anew. %s", made.path, error)
        # Its sandbox's home stays, with what it has downloaded.
        await worktrees.discard(made.source.git, made.path)
    await made.make(commit, base)
    return None


def claimed(folder: Path) -> Prepared | None:
    return _read(folder / CLAIMED)


def forget(folder: Path) -> None:
    """The claimed checkout is now its owner's to remove."""
    worktrees.delete(folder / CLAIMED)


async def release(folder: Path, git_env: Mapping[str, str]) -> None:
    """Remove a checkout that was claimed, and not forgotten."""
    await _remove(folder / CLAIMED, git_env)


def is_unused(path: Path) -> bool:
    return (snapshot_of(path) / _UNUSED).exists()


async def collect(
    state: Path, projects: Collection[str], git_env: Mapping[str, str], *, dry_run: bool = False
) -> list[Path]:
    """Remove those that have waited too long, or are for none of these projects. Returns their paths."""
    unwanted = [
        (f, record) for f, record in _waiting(state) if record.project not in projects or _is_old(record)
    ]
    for folder, _ in () if dry_run else unwanted:
        await _withdraw(folder, git_env)
    return [record.path for _, record in unwanted]


async def _described(record: Prepared, made: Checkout, vigne: Vigne, read: list[str]) -> Prepared:
    # This may write the index, which spares each later `git status` from reading the newest files.
    await made.git.attempt("update-index", "-q", "--refresh")
    status = await made.git.names("status", "--porcelain", "-z", "--no-renames", "--ignored", "-unormal")
    edited = any(entry[:2] not in ("??", "!!") for entry in status)
    linked = [Path(name) for name in vigne.symlinks]
    added = (entry[3:] for entry in status if Path(entry[3:]) not in linked)
    return record.but(
        clean=all(entry.startswith("!!") for entry in status),
        builds=edited or staleness.builds_sources(vigne.post_create, added, read),
        gaps=tuple(made.gaps),
    )


async def _updated(made: Checkout, spare: Prepared, commit: str, base: str, vigne: Vigne) -> Prepared | None:
    if spare.git_settings != made.source.fingerprint() or not (made.path / ".git").exists():
        return None
    if spare.commit == commit:
        return spare
    fields = await made.source.git.names("diff-tree", "-r", "-z", "--no-renames", spare.commit, commit, "--")
    changes = dict(zip(fields[1::2], fields[::2], strict=True))
    if (spare.builds and changes) or any(
        "160000" in modes.lstrip(":").split()[:2]
        or Path(name).name in (".gitmodules", ".gitattributes")
        or staleness.is_read_by_set_up(name, vigne.post_create)
        for name, modes in changes.items()
    ):
        return None
    await made.move(commit, base)
    return spare.but(clean=spare.clean and not any(Path(name).name == ".gitignore" for name in changes))


def _pool_folder(state: Path) -> Path:
    return state / "prepared"


def _waiting(state: Path) -> Iterator[tuple[Path, Prepared]]:
    for folder in sorted(_pool_folder(state).glob("*")):
        if record := _read(folder):
            # One that was being withdrawn is no longer whole.
            yield folder, record if folder.name == record.path.name else record.but(commit="")


def _read(folder: Path) -> Prepared | None:
    try:
        return Prepared.model_validate_json((folder / _RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None


def _is_old(record: Prepared) -> bool:
    return record.since < utc_now() - _KEPT_FOR


async def _withdraw(folder: Path, git_env: Mapping[str, str]) -> None:
    """Remove a waiting checkout, unless a session claims it first."""
    with contextlib.suppress(FileNotFoundError):
        await _remove(folder.rename(folder.with_name(f"withdrawn-{secrets.token_hex(4)}")), git_env)


async def _remove(folder: Path, git_env: Mapping[str, str]) -> None:
    if record := _read(folder):
        await stop_family(marker=digest(str(record.path)))
        # The repository may have gone, and the files go before git is asked.
        with contextlib.suppress(PinardError):
            await worktrees.discard(Git(record.repository, git_env), record.path)
    await asyncio.to_thread(worktrees.delete, folder)
