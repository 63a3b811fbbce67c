"""A TCP relay on loopback that can be cut."""

import asyncio
import contextlib
from asyncio import StreamReader, StreamWriter


class Link:
    def __init__(self, to: int) -> None:
        self._to = to
        self._down = False
        self._open: set[StreamWriter] = set()
        # How many connections it has broken or turned away.
        self.harmed = 0

    async def __aenter__(self) -> "Link":
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port: int = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        self.cut()

    def cut(self) -> None:
        self._down = True
        while self._open:
            self.harmed += 1
            self._open.pop().transport.abort()

    def mend(self) -> None:
        self._down = False

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        self._open.add(writer)
        # asyncio logs an error for a handler that is cancelled as its loop closes.
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            if self._down:
                self.cut()
            else:
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._to)
                await asyncio.gather(_carry(reader, far_writer), _carry(far_reader, writer))
        self._open.discard(writer)


async def _carry(reader: StreamReader, writer: StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
