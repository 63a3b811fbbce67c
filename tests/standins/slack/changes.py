"""Waiting for the stand-in's state, with no polling."""

import asyncio


class Changes:
    def __init__(self):
        self._next = asyncio.Event()

    def notify(self):
        self._next.set()
        self._next = asyncio.Event()

    async def until(self, predicate, timeout):
        async with asyncio.timeout(timeout):
            while not (value := predicate()):
                await self._next.wait()
        return value
