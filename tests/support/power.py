"""A real ext4 disk whose power can be cut: what its image holds at the cut is all that comes back."""

import os
import subprocess
from pathlib import Path


def can_mount():
    return not os.geteuid() and Path("/dev/loop-control").exists()


class Disk:
    def __init__(self, image, size="64M"):
        subprocess.run(["mkfs.ext4", "-q", "-m0", image, size], check=True, stdout=subprocess.DEVNULL)
        self._image, self.folder = image, None

    def mount(self, folder):
        folder.mkdir(exist_ok=True)
        # The journal's own timer must not do the syncing for us.
        subprocess.run(["mount", "-o", "loop,commit=600", self._image, folder], check=True)
        self.folder = folder

    def unmount(self):
        if self.folder:
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    def cut(self):
        """Whoever wrote there must be dead."""
        after = self._image.with_suffix(".cut")
        subprocess.run(["cp", "--sparse=always", self._image, after], check=True)
        self.unmount()
        after.replace(self._image)
        self.mount(self.folder)
