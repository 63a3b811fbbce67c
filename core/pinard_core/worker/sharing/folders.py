"""Reading a file from a folder that the agent controls, without being led anywhere else."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from pinard_core.model.errors import Refused
from pinard_core.model.limits import ATTACHMENT_BYTES, MB
from pinard_core.sandbox.description import Sandbox
from pinard_core.system.processes import Process

_TMP = Path("/tmp")
_LINK = "it is a link, or lies behind one"
_PROBLEMS = {errno.ENOENT: "there is no such file", errno.ELOOP: _LINK, errno.ENOTDIR: _LINK}


class Folder(NamedTuple):
    # What the agent calls it.
    seen_as: Path
    # Where the worker finds it: a folder that the agent cannot replace, and the steps from there.
    root: Path
    steps: tuple[str, ...] = ()


def sandbox_temporary(sandbox: Sandbox, agent: Process | None) -> Iterator[Folder]:
    """The folder that a confined agent has as `TMPDIR`."""
    if not sandbox.mounts and sandbox.own_home:
        yield Folder(sandbox.own_home / ".tmp", sandbox.own_home, (".tmp",))
    elif agent and agent.alive:
        # It exists only in the sandbox, whose first process is bubblewrap's one child.
        with contextlib.suppress(psutil.Error, OSError):
            for child in psutil.Process(agent.pid).children():
                if not (inside := Path(f"/proc/{child.pid}/root/tmp")).samefile(_TMP):
                    yield Folder(_TMP, inside)


@contextlib.contextmanager
def opened(path: Path, folders: Sequence[Folder]) -> Iterator[int]:
    """The descriptor of a file in one of the folders. A refusal says why there is none.

    Each step is opened from the one before, and follows no link, so no change meanwhile can lead outside.
    """
    path = Path(os.path.normpath(path))
    if not (folder := next((each for each in folders if each.seen_as in path.parents), None)):
        raise Refused("it is outside the workspace and the session's temporary folder")
    *steps, name = (*folder.steps, *path.relative_to(folder.seen_as).parts)
    with contextlib.ExitStack() as stack:

        def enter(step: str | Path, flags: int, parent: int | None) -> int:
            # Without O_NONBLOCK, opening a pipe would wait for its writer.
            stack.callback(os.close, entered := os.open(step, flags | os.O_NONBLOCK, dir_fd=parent))
            return entered

        try:
            parent = enter(folder.root, os.O_DIRECTORY, None)
            for step in steps:
                parent = enter(step, os.O_DIRECTORY | os.O_NOFOLLOW, parent)
            file = enter(name, os.O_NOFOLLOW | os.O_NOCTTY, parent)
        except OSError as error:
            raise Refused(_PROBLEMS.get(error.errno or 0, f"it cannot be read ({error.strerror})")) from None
        except ValueError:
            raise Refused("no file can have that name") from None
        yield file


def read(path: Path, folders: Sequence[Folder]) -> bytes:
    """The file's content, up to one byte past the limit."""
    with opened(path, folders) as descriptor:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise Refused("it is not a regular file")
        with os.fdopen(descriptor, "rb", closefd=False) as file:
            return file.read(ATTACHMENT_BYTES + 1)


def is_new_file(path: Path, folders: Sequence[Folder], since: float) -> bool:
    with opened(path, folders) as descriptor:
        found = os.fstat(descriptor)
    return not stat.S_ISDIR(found.st_mode) and found.st_mtime >= since


def check_size(data: bytes) -> None:
    if not data:
        raise Refused("it is empty")
    if len(data) > ATTACHMENT_BYTES:
        raise Refused(f"it is over the limit of {ATTACHMENT_BYTES // MB} MB")
