"""The backup's file: a gzipped tar of plain files, whose first is the manifest.

pinard-backup.json      the manifest
root/<path>             a file of the vignoble
bus/<stream>            a stream or bucket with its consumers, as the server exports it
git/<vigne>/pack/       the objects of that vigne's work
"""

import gzip
import io
import os
import shutil
import tarfile
import zlib
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from pinard_core.model.errors import Refused
from pinard_core.model.limits import MB
from pinard_core.model.record import FORMAT, Record
from pinard_core.system.files import writing_through

MANIFEST = "pinard-backup.json"
ROOT, BUS, GIT = "root", "bus", "git"
_MANIFEST_BYTES = 64 * MB
_MOST_FILES = 2_000_000


class _Versioned(Record):
    format: int = FORMAT


class Repository(Record):
    """Where a vigne was, and its work."""

    path: Path
    workspaces: Path
    # By name: the commit.
    refs: dict[str, str]


class Manifest(_Versioned):
    vignoble: str
    root: Path
    taken_at: datetime
    secrets: bool
    repositories: dict[str, Repository]
    # By name: what the server said of the stream, which it needs to take it back.
    streams: dict[str, dict[str, Any]]
    # What it does not hold, for people.
    left_out: tuple[str, ...] = ()


def pack(folder: Path, manifest: Manifest, file: Path) -> None:
    with (
        writing_through(file) as output,
        gzip.GzipFile("", "wb", compresslevel=3, fileobj=output) as zipped,
        tarfile.open(fileobj=zipped, mode="w") as tar,
    ):
        data = manifest.encode()
        tar.addfile(_member(MANIFEST, len(data), manifest.taken_at.timestamp()), io.BytesIO(data))
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            with path.open("rb") as content:
                stat = path.stat()
                tar.addfile(_member(str(path.relative_to(folder)), stat.st_size, stat.st_mtime), content)


def _member(name: str, size: int, written: float) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size, member.mtime, member.mode = size, int(written), 0o600
    return member


def unpack(file: Path, folder: Path) -> Manifest:
    """Unpack into the folder. Returns only once the whole file has been read, and its checksum is right."""
    foreign = Refused(f"{file} is not a backup that `pinard backup` made.")
    try:
        with gzip.open(file) as zipped, tarfile.open(fileobj=zipped, mode="r:") as tar:
            first = tar.next()
            if not (first and first.name == MANIFEST and first.isreg() and first.size <= _MANIFEST_BYTES):
                raise foreign
            manifest = _manifest(file, _content(tar, first).read())
            for count, member in enumerate(iter(tar.next, None)):
                if count >= _MOST_FILES or member.size > shutil.disk_usage(folder).free:
                    raise Refused(f"{file} is too large for this disk, or has over {_MOST_FILES:,} files.")
                _extract(tar, member, folder / _checked(file, member))
            while zipped.read(MB):
                pass
    except (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError, ValidationError):
        with file.open("rb") as start:
            if start.read(2) != b"\x1f\x8b":
                raise foreign from None
        raise Refused(f"{file} is cut short or damaged, or is no backup. Copy it again.") from None
    return manifest


def _manifest(file: Path, data: bytes) -> Manifest:
    if _Versioned.model_validate_json(data).format > FORMAT:
        raise Refused(f"{file} was written by a newer Pinard. Upgrade this one.")
    return Manifest.model_validate_json(data)


def _checked(file: Path, member: tarfile.TarInfo) -> str:
    top, *rest = member.name.split("/")
    # A file in `.git` could be a hook.
    odd = {part.lower() for part in rest} & {"", ".", "..", ".git"}
    if odd or not (member.isreg() and rest and top in (ROOT, BUS, GIT)):
        raise Refused(f"{file} holds {member.name!r}, which is a link or lies outside a vignoble.")
    return member.name


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    with path.open("wb") as output:
        shutil.copyfileobj(_content(tar, member), output)
    # Retention goes by when a record was last written.
    os.utime(path, (member.mtime, member.mtime))


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    content = tar.extractfile(member)
    assert content, "a plain file has content"
    return content
