"""The bus's streams and buckets, through the server's own snapshots.

A snapshot keeps each message's number and each consumer's place, which the cursors depend on.
"""

import asyncio
import contextlib
import json
import secrets
import subprocess
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from pinard_core.bus.client import Bus
from pinard_core.bus.connection import Connection, Msg
from pinard_core.bus.credentials import DAEMON, Keyring
from pinard_core.bus.server.settings import OwnServer, configuration
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.limits import KB
from pinard_core.system.files import write_through

_SECONDS = 60
_ANY_PORT = -1
_CHUNK_BYTES = 128 * KB


class Snapshots:
    def __init__(self, connection: Connection, replies: str) -> None:
        self._connection, self._replies = connection, replies

    async def names(self) -> list[str]:
        return list((await self._ask("$JS.API.STREAM.NAMES", b""))["streams"] or ())

    async def save(self, stream: str, file: Path) -> dict[str, Any]:
        """Write the stream's snapshot to the file. Returns what else `load` needs."""
        chunks: asyncio.Queue[Msg] = asyncio.Queue()
        inbox = f"{self._replies}.{secrets.token_hex(8)}"
        file.parent.mkdir(exist_ok=True)
        async with self._connection.listen(inbox, chunks.put_nowait):
            request = json.dumps({"deliver_subject": inbox, "chunk_size": _CHUNK_BYTES}).encode()
            answer = await self._ask(f"$JS.API.STREAM.SNAPSHOT.{stream}", request)
            with file.open("wb") as output:
                while (chunk := await asyncio.wait_for(chunks.get(), _SECONDS)).data:
                    output.write(chunk.data)
                    if chunk.reply:
                        await self._connection.announce(chunk.reply, b"")
        # Newer servers end with a status.
        if not (status := (chunk.headers or {}).get("Status", "204")).startswith("2"):
            raise Unavailable(f"The bus gave up on its copy of {stream}, with status {status}.")
        return {"config": answer["config"], "state": answer["state"]}

    async def load(self, stream: str, described: dict[str, Any], file: Path) -> None:
        answer = await self._ask(f"$JS.API.STREAM.RESTORE.{stream}", json.dumps(described).encode())
        with file.open("rb") as content:
            while chunk := content.read(_CHUNK_BYTES):
                await self._connection.request(answer["deliver_subject"], chunk, _SECONDS)
        await self._ask(answer["deliver_subject"], b"")

    async def _ask(self, subject: str, data: bytes) -> dict[str, Any]:
        answer: dict[str, Any] = json.loads((await self._connection.request(subject, data, _SECONDS)).data)
        if error := answer.get("error"):
            raise PinardError(f"The bus refused {subject}: {error.get('description')}.")
        return answer


@contextlib.asynccontextmanager
async def of_running(vignoble: Vignoble, url: str = "") -> AsyncIterator[Snapshots]:
    access = Keyring(vignoble).principal(DAEMON)
    async with Bus.connect(access.but(url=url or access.url), vignoble.name, "backup") as bus:
        yield Snapshots(bus.connection, access.reply_prefix)


@contextlib.asynccontextmanager
async def of_stopped(vignoble: Vignoble, scratch: Path) -> AsyncIterator[Snapshots]:
    """Runs the vignoble's own server meanwhile, on a port that no worker knows."""
    server = OwnServer(vignoble)
    settings = server.settings()
    assert settings, "it has been prepared"
    aside = settings.but(port=_ANY_PORT, entrance=None)
    server.config_file = scratch / "nats.conf"
    write_through(server.config_file, configuration(aside).encode())
    process = await asyncio.create_subprocess_exec(
        *server.command(), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    assert process.stderr
    try:
        said = b""
        async with asyncio.timeout(_SECONDS):
            while b"Server is ready" not in said:
                if not (line := await process.stderr.readline()):
                    raise Unavailable(f"nats-server did not start: {said.decode(errors='replace').strip()}")
                said = line
                if b"Listening for client connections" in line:
                    aside = aside.but(port=int(line.rpartition(b":")[2]))
        async with of_running(vignoble, aside.url) as snapshots:
            yield snapshots
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()
