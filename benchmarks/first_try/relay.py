"""A user's proxy for a loopback-only network: a port inside, a unix socket, and a filter outside."""

import asyncio
import contextlib
from collections.abc import Collection
from pathlib import Path

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def outside(socket: Path, hosts: Collection[str]) -> asyncio.Server:
    """Opens HTTPS tunnels to those hosts, and to nothing else."""

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
            method, target, *_ = (await reader.readuntil(b"\r\n\r\n")).decode().split()
            host = target.removesuffix(":443")
            if method != "CONNECT" or host not in hosts:
                writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
                return
            far = await asyncio.open_connection(host, 443)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await _join((reader, writer), far)

    return await asyncio.start_unix_server(serve, socket)


async def inside(socket: Path) -> asyncio.Server:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await _join((reader, writer), await asyncio.open_unix_connection(socket))

    return await asyncio.start_server(serve, "127.0.0.1", 0)


async def _join(near: Streams, far: Streams) -> None:
    await asyncio.gather(_copy(near[0], far[1]), _copy(far[0], near[1]))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
