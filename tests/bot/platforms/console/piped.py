"""`pinard chat`, driven through its pipes."""

import asyncio
import contextlib
import re

from tests.support.site import PATIENCE


class Chat:
    def __init__(self, process):
        self.process = process
        self.unread = ""

    def type(self, *lines):
        self.process.stdin.write("".join(f"{line}\n" for line in lines).encode())

    async def sees(self, pattern):
        """The match, among what has been printed since the last one."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while not re.search(pattern, self.unread) and (line := await self.process.stdout.readline()):
                    self.unread += line.decode()
        found = re.search(pattern, self.unread)
        assert found, f"no {pattern!r} in:\n{self.unread}"
        self.unread = self.unread[found.end() :]
        return found
