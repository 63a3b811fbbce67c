"""Carries Git LFS objects out of a workspace, and sends them to the forge.

Pinard's git runs no pre-push hook, which is how they would otherwise travel.
"""

import asyncio
import contextlib
import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pinard_core.git.patches import Addition
from pinard_core.git.runner import Git, GitError
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import MB
from pinard_core.model.text import clip
from pinard_core.system.files import make_folder, sync, sync_path

_OBJECT = re.compile(r"[0-9a-f]{64}")
_POINTER = re.compile(
    r"(?:version https://git-lfs\S+\n)?(?:ext-.+\n)*oid sha256:([0-9a-f]{64})\n(?:size \d+\n)?"
)
_PUSH_SECONDS = 3600
_AT_ONCE = 500


def object_in(addition: Addition) -> str:
    """The id of the object that these lines make a file point to, or ""."""
    pointer = addition.path and addition.line <= 2 and _POINTER.fullmatch(addition.text)
    return pointer[1] if pointer else ""


async def carry(workspace: Path, into: Git, wanted: Collection[str] | None = None) -> None:
    """Copy those objects, or else all, from a clone to a repository that lacks them."""
    if os.path.lexists(workspace / ".git/lfs/objects"):
        store = await _store(into)
        try:
            await asyncio.to_thread(_copy_all, workspace, store, wanted)
        except OSError as error:
            raise PinardError(f"Could not copy the LFS files of {workspace} to {store}: {error}") from error


async def push(git: Git, url: str, paths: Mapping[str, str], given: Sequence[str]) -> None:
    """Upload objects. `paths` names a file for each id, and `given` are the revisions that the forge has."""
    store = await _store(git)
    here = [id for id in paths if _place(store, id).is_file()]
    for id in paths.keys() - here:
        # A revert brings back an old pointer, whose object this machine may never have had.
        if not await git("log", "-1", "--format=%H", f"-Soid sha256:{id}", "--ignore-missing", *given, "--"):
            raise PinardError(
                f"{clip(paths[id], 200)} points to an LFS object that is missing or damaged. Tell the agent "
                "to rewrite the commit with the real file."
            )
    if url == git.folder.as_uri():
        return
    for start in range(0, len(here), _AT_ONCE):
        try:
            await git(
                "lfs", "push", "--object-id", url, *here[start : start + _AT_ONCE], within=_PUSH_SECONDS
            )
        except GitError as error:
            raise PinardError(f"Could not upload the LFS files. {error.words}") from error


async def _store(git: Git) -> Path:
    common, named = await asyncio.gather(
        git("rev-parse", "--git-common-dir"), git.answer("config", "lfs.storage")
    )
    return git.folder / common / (named or "lfs")


def _place(store: Path, id: str) -> Path:
    return store / "objects" / id[:2] / id[2:4] / id


def _copy_all(workspace: Path, store: Path, wanted: Collection[str] | None) -> None:
    for folder, names in _folders(workspace):
        for id in filter(_OBJECT.fullmatch, names):
            if (wanted is None or id in wanted) and not _place(store, id).exists():
                _copy(folder, id, store)


def _folders(workspace: Path) -> Iterator[tuple[int, Iterable[str]]]:
    """Walk the objects' folders by descriptor. The agent may have put a link anywhere: none is followed."""
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, folder := os.open(workspace, os.O_DIRECTORY))
        for name in (".git", "lfs", "objects"):
            if not stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                return
            stack.callback(os.close, folder := os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder))
        for _, _, names, inner in os.fwalk(dir_fd=folder):
            yield inner, names


def _copy(folder: int, id: str, store: Path) -> None:
    """Copy an object into the store, if it is a plain file whose name is its hash."""
    if not stat.S_ISREG(os.lstat(id, dir_fd=folder).st_mode):
        return
    (store / "tmp").mkdir(parents=True, exist_ok=True)
    with (
        os.fdopen(os.open(id, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as source,
        tempfile.TemporaryDirectory(dir=store / "tmp") as scratch,
        Path(scratch, id).open("wb") as copy,
    ):
        digest = hashlib.sha256()
        while chunk := source.read(MB):
            digest.update(chunk)
            copy.write(chunk)
        if digest.hexdigest() == id:
            copy.flush()
            # The workspace may be deleted next.
            sync(copy.fileno())
            make_folder(_place(store, id).parent, 0o777)
            sync_path(Path(scratch, id).replace(_place(store, id)).parent)
