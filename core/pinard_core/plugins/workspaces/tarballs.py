"""Tar files of what a commit cannot hold. Each call blocks.

A member's name begins with the name of the folder that it came from, such as `files/` or `git/`.
"""

import contextlib
import hashlib
import os
import shutil
import stat
import tarfile
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pinard_core.git import worktrees
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import MB
from pinard_core.plugins.workspaces import inventory
from pinard_core.plugins.workspaces.inventory import Files, Stamp
from pinard_core.system.files import writing_through

# Marks a folder that replaces what is in its place, and is not mixed with it.
_WHOLE = "PINARD.whole"


@dataclass(frozen=True)
class Part:
    """Files from one folder."""

    name: str
    folder: Path
    files: Files
    whole: Collection[str] = ()


def write(file: Path, parts: Collection[Part]) -> None:
    with writing_through(file) as output, tarfile.open(fileobj=output, mode="w") as tar:
        for member, path, stamp in _members(parts):
            if member.isreg():
                # A backup reads a workspace that is in use. For a removal, `check` notices.
                with contextlib.suppress(FileNotFoundError), inventory.opened(path, stamp) as content:
                    tar.addfile(member, content)
            else:
                tar.addfile(member)


def check(file: Path, parts: Collection[Part]) -> None:
    """Read the file back, and compare it with what it was made from."""
    with tarfile.open(file, "r:") as tar:
        for member, path, stamp in _members(parts):
            copy = tar.next()
            same = copy and _outline(copy) == _outline(member)
            if copy and same and member.isreg():
                with inventory.opened(path, stamp) as content:
                    same = _digest(content) == _digest(_content(tar, copy))
            if not same:
                raise OSError(0, "Its saved copy differs from it", str(path))


def unpack(file: Path, folders: Mapping[str, Path], tracked: Container[str] = ()) -> list[str]:
    """Put each part in its folder, over what is there. No link is followed.

    What would replace a `tracked` file is put beside it. Returns the names under which that was done.
    """
    beside: dict[str, None] = {}
    try:
        with tarfile.open(file, "r:") as tar:
            for member in tar:
                part, *names = member.name.split("/")
                if part not in folders or not names or {"", ".", ".."} & set(names):
                    raise tarfile.TarError
                for depth in range(len(names)):
                    name = "/".join(names[: depth + 1])
                    there = folders[part] / name
                    if name in tracked and (there.is_symlink() or there.is_file()):
                        names[depth] += ".restored"
                        beside[f"{name}.restored"] = None
                _extract(tar, member, _room_for(folders[part], names, member))
    except tarfile.TarError:
        raise PinardError(f"{file} is damaged. Put back a copy, or move it away to go on without.") from None
    return list(beside)


def _members(parts: Iterable[Part]) -> Iterator[tuple[tarfile.TarInfo, Path, Stamp]]:
    for part in parts:
        for name, stamp in part.files.items():
            member, path = tarfile.TarInfo(f"{part.name}/{name}"), part.folder / name
            member.mode, member.mtime = stamp.mode & 0o777, stamp.modified // 10**9
            if stamp.is_folder:
                member.type, member.pax_headers = tarfile.DIRTYPE, {_WHOLE: "1"} if name in part.whole else {}
            elif stat.S_ISLNK(stamp.mode):
                # As text, since a Path would tidy it.
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)  # noqa: PTH115
            else:
                member.size = stamp.size
            yield member, path, stamp


def _room_for(path: Path, names: list[str], member: tarfile.TarInfo) -> Path:
    for name in names[:-1]:
        _make_folder(path := path / name)
    path /= names[-1]
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    elif not member.isdir() or _WHOLE in member.pax_headers:
        worktrees.delete(path)
    return path


def _make_folder(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        path.mkdir()


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    if member.issym():
        path.symlink_to(member.linkname)
    elif member.isdir():
        path.mkdir(exist_ok=True)
        path.chmod(member.mode & 0o777 | 0o700)
    else:
        with path.open("xb") as output:
            os.fchmod(output.fileno(), member.mode & 0o777)
            shutil.copyfileobj(_content(tar, member), output, MB)
        os.utime(path, (member.mtime, member.mtime))


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    if not (member.isreg() and (content := tar.extractfile(member))):
        raise tarfile.TarError
    return content


def _digest(content: Any) -> bytes:
    return hashlib.file_digest(content, "sha256").digest()


def _outline(member: tarfile.TarInfo) -> object:
    return member.name, member.type, member.linkname
