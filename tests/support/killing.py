"""Stops an action dead before each step that it takes on the disk."""

import itertools
import shutil
import sys
import tempfile
from pathlib import Path

# Python's audit events for starting a program, and for changing a folder.
_STEPS = {"subprocess.Popen", "os.rename", "os.remove", "os.symlink", "os.mkdir", "os.rmdir"}
_watchers = []
_hooked = []


class Killed(BaseException):
    """No handler of errors catches it. Every later step raises it too, so none can tidy up."""


async def killed_at_each_step(root, action, journal):
    """Yields after each kill, and then puts `root` back. Steps count once a file named `journal` exists."""
    if not _hooked:
        sys.addaudithook(lambda event, args: event in _STEPS and [watch(event, args) for watch in _watchers])
        _hooked.append(True)
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(root, copy, symlinks=True, dirs_exist_ok=True)
        for fatal in itertools.count(1):
            _watchers.append(_killer(root, journal, fatal))
            try:
                await action()
                return
            except Killed:
                pass
            finally:
                _watchers.clear()
            yield
            shutil.rmtree(root)
            shutil.copytree(copy, root, symlinks=True)


def _killer(root, journal, fatal):
    begun, taken = False, 0

    def watch(event, args):
        nonlocal begun, taken
        if begun and (
            event == "subprocess.Popen" or str(args[0]).startswith(str(root)) or event == "os.symlink"
        ):
            taken += 1
            if taken >= fatal:
                raise Killed
        begun = begun or (event == "os.rename" and Path(args[1]).name == journal)

    return watch
