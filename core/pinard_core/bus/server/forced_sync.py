"""Has Linux sync each write to a store, as `chattr +S` does, for a server that cannot do so itself.

nats-server 2.9 writes a message before it acknowledges it. With this, a power cut is no worse than `kill -9`.
"""

import array
import errno
import fcntl
import struct
import sys
import tempfile
from pathlib import Path

from pinard_core.system.files import descriptor_of, make_folder, sync

# FS_IOC_GETFLAGS, FS_IOC_SETFLAGS and FS_SYNC_FL, from linux/fs.h.
_GET, _SET = (code | struct.calcsize("l") << 16 for code in (0x80006601, 0x40006602))
_SYNC = 0x8
_UNSUPPORTED = (errno.ENOTTY, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOSYS, errno.EPERM, errno.EACCES)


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
