"""One connection to the worker's socket, once its request has been read."""

import asyncio
import contextlib

from pinard_core.model.commands import Result
from pinard_core.voice.wire import RECEIPT

_RECEIPT_SECONDS = 5


class Caller:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def gone(self) -> None:
        """Until it is answered, a caller has nothing more to say."""
        with contextlib.suppress(OSError):
            await self._reader.read(1)

    async def answer(self, result: Result) -> bool:
        """True once the caller has passed it on to the agent."""
        with contextlib.suppress(OSError, EOFError):
            async with asyncio.timeout(_RECEIPT_SECONDS):
                self._writer.write(result.encode() + b"\n")
                return await self._reader.readexactly(len(RECEIPT)) == RECEIPT
        return False
