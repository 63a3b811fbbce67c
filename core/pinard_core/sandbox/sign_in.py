"""Keeping an agent's sign-in the same inside its sandbox and out.

The sandbox has a copy, because agents renew a token by renaming a new file over the old, which a mounted
file forbids. Providers take a refresh token only once, so a renewal must reach the user and every other
session quickly.
"""

import asyncio
import contextlib
import hashlib
import json
import os
import re
import stat
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path

from pinard_core.model.limits import KB
from pinard_core.sandbox.description import Sandbox
from pinard_core.system.files import descriptor_of, sync, write_through

_LOOK_SECONDS = 0.5
_MOST_BYTES = 256 * KB
# Some agents run a command or fetch a URL that is named there.
_TOKEN = re.compile(r"(?!.*://)[\w.+/=~:@ -]+", re.ASCII)


def is_renewal(old: bytes, new: bytes) -> bool:
    """Whether the new JSON has all that the old has, with nothing changed or added but tokens and dates."""
    try:
        return _renews(json.loads(old), json.loads(new))
    except (ValueError, RecursionError):
        return False


def _renews(old: object, new: object) -> bool:
    match old, new:
        case _ if old == new:
            return True
        case dict() | None, dict():
            known = old or {}
            plain = all(_TOKEN.fullmatch(key) for key in new.keys() - known.keys())
            return plain and all(_renews(known.get(key), new.get(key)) for key in {*known, *new})
        case list() | None, list():
            return all(item in (old or ()) or _renews(None, item) for item in new)
        case str() | None, str():
            return bool(_TOKEN.fullmatch(new))
    # A date may be dropped, and a token may not.
    return not isinstance(old, str | dict | list) and not isinstance(new, str | dict | list)


class _Shared:
    """One file of a sign-in, and its copy in the sandbox."""

    def __init__(self, original: Path, own_home: Path, name: Path) -> None:
        self._original, self._home, self._name = original, own_home, name
        # Has the digest of what both sides last held, which tells a later worker which one changed.
        self._agreed = own_home.with_name("sign-in") / name.name

    def reconcile(self) -> None:
        outside = self._original.read_bytes()
        unchanged = self._agreed.exists() and self._agreed.read_bytes() == _digest(outside)
        with self._folder() as folder:
            inside = _read(folder, self._name.name)
            if inside is None or not unchanged:
                _replace(folder, self._name.name, outside)
                write_through(self._agreed, _digest(outside))
            elif inside != outside and is_renewal(outside, inside):
                write_through(self._original.resolve(), inside)
                write_through(self._agreed, _digest(inside))

    def withdraw(self) -> None:
        with self._folder() as folder:
            os.unlink(self._name.name, dir_fd=folder)

    @contextlib.contextmanager
    def _folder(self) -> Iterator[int]:
        """Open the copy's folder step by step, since the agent may put a link on the way at any moment."""
        self._home.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(descriptor_of(self._home))
            for part in self._name.parent.parts:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(part, 0o700, dir_fd=folder)
                flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
                folder = stack.enter_context(descriptor_of(part, flags, folder))
            yield folder


@contextlib.asynccontextmanager
async def shared(sandbox: Sandbox, names: Sequence[str]) -> AsyncIterator[None]:
    """Keep both sides the same while the block lasts. `names` are files or folders in the home."""

    def files() -> Iterator[_Shared]:
        assert sandbox.own_home
        for name in map(Path, names):
            original = sandbox.original(name)
            inner = [file.name for file in original.iterdir()] if original.is_dir() else [""]
            yield from (_Shared(original / each, sandbox.own_home, name / each) for each in inner)

    def reconcile() -> None:
        for file in files():
            # Nobody is signed in, or the agent has put something in the way.
            with contextlib.suppress(OSError):
                file.reconcile()

    async def follow() -> None:
        while names:
            await asyncio.sleep(_LOOK_SECONDS)
            reconcile()

    reconcile()
    following = asyncio.create_task(follow())
    try:
        yield
    finally:
        following.cancel()
        reconcile()
        for file in files():
            with contextlib.suppress(OSError):
                file.withdraw()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _read(folder: int, name: str) -> bytes | None:
    try:
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except OSError:
        return None
    try:
        found = os.fstat(descriptor)
        fits = stat.S_ISREG(found.st_mode) and found.st_size <= _MOST_BYTES
        return os.read(descriptor, _MOST_BYTES) if fits else None
    finally:
        os.close(descriptor)


def _replace(folder: int, name: str, content: bytes) -> None:
    draft = f".{name}.{os.urandom(4).hex()}"
    with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600, dir_fd=folder)) as file:
        file.write(content)
        file.flush()
        # A token that was renewed is the only one that still works.
        sync(file.fileno())
    os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    sync(folder)
