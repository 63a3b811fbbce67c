"""A real disk that is quick to fill: a tmpfs, in a mount namespace that only the site's processes share."""

import asyncio
import errno
import sys
from pathlib import Path

import pytest


class SmallDisk:
    """The test reaches it through the /proc entry of the process that holds the namespace."""

    def __init__(self, site, holder, folder):
        self._site, self._holder = site, holder
        self.folder = Path(f"/proc/{holder.pid}/root{folder}")
        site.start = self._start

    @classmethod
    async def mount(cls, site, folder):
        folder.mkdir(parents=True)
        script = 'mount -t tmpfs -o size=32m,mode=700 tmpfs "$0" && echo mounted && exec cat'
        pipe = asyncio.subprocess.PIPE
        holder = await asyncio.create_subprocess_exec(
            "unshare", "-Urm", "sh", "-c", script, folder, stdin=pipe, stdout=pipe, env=site.env
        )
        assert await holder.stdout.readline() == b"mounted\n"
        return cls(site, holder, folder)

    async def _start(self, *words, **options):
        inside = ["nsenter", "-U", "-m", "--preserve-credentials", f"-t{self._holder.pid}"]
        argv = [*inside, "env", "-C", self._site.root, sys.executable, "-P", "-m", "pinard_core", *words]
        return await asyncio.create_subprocess_exec(*map(str, argv), env=self._site.env, **options)

    def fill(self):
        with (self.folder / "ballast").open("ab", buffering=0) as ballast, pytest.raises(OSError) as full:
            while True:
                ballast.write(bytes(1 << 20))
        assert full.value.errno == errno.ENOSPC

    def free(self):
        (self.folder / "ballast").unlink()
