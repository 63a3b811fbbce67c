"""What each version of nats-server can be trusted with, how to get a newer one, and having Linux sync each
write (as `chattr +S` does) for one that cannot.

nats-server 2.9 writes a message before it acknowledges it. With this, a power cut is no worse than `kill
-9`.
"""

import array
import errno
import fcntl
import re
import struct
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from pinard_core.model.errors import ConfigError
from pinard_core.system.files import descriptor_of, make_folder, sync

INSTALL = "Run `scripts/install-nats` in Pinard's clone, or `brew install nats-server`"

# FS_IOC_GETFLAGS, FS_IOC_SETFLAGS and FS_SYNC_FL, from linux/fs.h.
_GET, _SET = (code | struct.calcsize("l") << 16 for code in (0x80006601, 0x40006602))
_SYNC = 0x8
_UNSUPPORTED = (errno.ENOTTY, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOSYS, errno.EPERM, errno.EACCES)


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    @classmethod
    def read(cls, text: str) -> "Version":
        """The first version in a text. With none, it is older than any."""
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
        return cls(*map(int, found.groups())) if found else cls(0, 0, 0)

    def __str__(self) -> str:
        return ".".join(map(str, self))

    @property
    def can_sync(self) -> bool:
        """Whether it knows `sync_interval`, with which an older server refuses to start."""
        return self >= (2, 10, 0)


def check_for_listen(version: Version, fix: str = INSTALL) -> None:
    """Refuse a server that one websocket frame can crash, before its sender has signed in."""
    if version < (2, 11, 14) or (2, 12, 0) <= version < (2, 12, 5):
        raise ConfigError(
            f"Anyone who reaches `listen` could crash nats-server {version} (GHSA-pq2q-rcw4-3hr6). "
            f"Versions 2.11.14 and 2.12.5 mend that. {fix}."
        )


def check_outside(version: Version, *, listens: bool) -> None:
    """Refuse a server of someone else's that cannot keep Pinard's promises, however it is set up."""
    if not version.can_sync:
        raise ConfigError(
            f"The server in PINARD_NATS_URL is nats-server {version}, which loses acknowledged messages "
            "in a power cut. Upgrade it to 2.10 or later, and set `sync_interval: always` under `jetstream`."
        )
    if listens:
        check_for_listen(version, "Upgrade that server, or close its websocket port and take `listen` out")


def force_sync(store: Path, *, wanted: bool) -> bool:
    """Turn it on or off for all that is in the folder. True if new files there will now be synced."""
    if sys.platform != "linux" or not (wanted or store.exists()):
        return False
    make_folder(store)
    try:
        for path in (store, *store.rglob("*")):
            _mark(path, wanted)
        if not wanted:
            return False
        # Some file systems take the flag, and do not pass it on.
        with tempfile.NamedTemporaryFile(dir=store) as new:
            return bool(_flags(new.fileno()) & _SYNC)
    except OSError as error:
        if error.errno in _UNSUPPORTED:
            return False
        raise


def _mark(path: Path, wanted: bool) -> None:
    with descriptor_of(path) as descriptor:
        flags = _flags(descriptor)
        if bool(flags & _SYNC) != wanted:
            fcntl.ioctl(descriptor, _SET, array.array("I", [flags ^ _SYNC, 0]))
            sync(descriptor)


def _flags(descriptor: int) -> int:
    fcntl.ioctl(descriptor, _GET, flags := array.array("I", [0, 0]))
    return flags[0]
