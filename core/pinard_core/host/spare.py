"""A worker that has no session yet, and keeping one at hand."""

import asyncio
import contextlib
import logging
import os
import secrets
import shlex
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from pathlib import Path

from pinard_core.model.errors import PinardError
from pinard_core.model.text import tail
from pinard_core.plugins.protocols.runtime import Runtime
from pinard_core.system.files import descriptor_of
from pinard_core.system.processes import Process, stop
from pinard_core.system.service import cancel, first, pauses, woken
from pinard_core.system.threads import on_own_thread

log = logging.getLogger(__name__)

# Dozens of workers may be doing their imports at once, on a small machine.
_START_SECONDS = 180
# After a launch, its worker is starting the agent. The next spare's imports would slow that down.
_HEAD_START_SECONDS = 0.2
# A launch that takes longer is waiting for `post_create` or the network.
_LAUNCH_SECONDS = 3
_READING = os.O_RDONLY | os.O_NONBLOCK


class EndedEarly(PinardError):
    """A worker died before it had its session."""


class Spare:
    """A waiting worker. Only this process writes to its FIFO, so it reads the end when this process dies."""

    process: Process

    def __init__(self, folder: Path, argv: Sequence[str]) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.fifo = folder / secrets.token_hex(8)
        self.output = self.fifo.with_suffix(".log")
        self._argv = [*argv, str(self.fifo)]
        os.mkfifo(self.fifo, 0o600)
        with descriptor_of(self.fifo, _READING):
            self._pipe = os.fdopen(os.open(self.fifo, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0)
        self._listening = on_own_thread(self._await_reader)

    @classmethod
    async def start(
        cls, runtime: Runtime, folder: Path, argv: Sequence[str], env: Mapping[str, str]
    ) -> "Spare":
        spare = cls(folder, argv)
        try:
            if not (process := Process.find(await runtime.start(spare._argv, env, spare.output))):
                raise spare._ended()
        except BaseException:
            spare._let_go()
            raise
        spare.process = process
        return spare

    async def hand(self, assignment: bytes) -> None:
        try:
            async with asyncio.timeout(_START_SECONDS):
                sent = await first(self._send(assignment), self.process.exited())
        except TimeoutError:
            raise PinardError(
                f"The worker did not start within {_START_SECONDS} s. Is the machine overloaded?"
            ) from None
        except OSError:
            sent = False
        if not sent:
            raise self._ended()
        self.fifo.unlink()
        self._pipe.close()

    async def discard(self) -> None:
        self._let_go()
        await stop([self.process])

    def _await_reader(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.close(os.open(self.fifo, os.O_WRONLY))

    async def _send(self, data: bytes) -> bool:
        await self._listening
        loop, room = asyncio.get_running_loop(), asyncio.Event()
        while data := data[self._pipe.write(data) or 0 :]:
            loop.add_writer(descriptor := self._pipe.fileno(), room.set)
            try:
                await woken(room, None)
            finally:
                loop.remove_writer(descriptor)
        return True

    def _ended(self) -> EndedEarly:
        said = tail(self.output.read_text(errors="replace").strip(), 1000) if self.output.exists() else ""
        hint = said or f"Run `{shlex.join(self._argv[:-1])} {os.devnull}` to see why."
        return EndedEarly(f"The worker ended as it started. {hint}")

    def _let_go(self) -> None:
        # Opening it for reading frees the thread that waits for a reader.
        with contextlib.suppress(FileNotFoundError), descriptor_of(self.fifo, _READING):
            self.fifo.unlink()
        self._pipe.close()
        self.output.unlink(missing_ok=True)


def sweep(folder: Path) -> None:
    """Dismiss the spares of an earlier daemon, and remove their files."""
    for path in folder.glob("*"):
        with contextlib.suppress(OSError):
            os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
        path.unlink(missing_ok=True)


class Reserve:
    """Gives out spares of one runtime. Once warmed, it keeps one started in advance."""

    def __init__(self, start: Callable[[], Awaitable[Spare]]) -> None:
        self._start = start
        self._spare: Spare | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._gone, self._quiet = asyncio.Event(), asyncio.Event()
        self._launches = 0

    async def warm(self) -> None:
        if not self._keeper:
            self._spare = await self._start()
            self.keep()

    def keep(self) -> None:
        """Keep a spare in the background. Unlike with `warm`, a runtime that fails holds nobody up."""
        self._keeper = self._keeper or asyncio.create_task(self._keep())

    async def take(self) -> Spare:
        spare, self._spare = self._spare, None
        self._gone.set()
        if spare and spare.process.alive:
            return spare
        if spare:
            await spare.discard()
        return await self._start()

    @contextlib.contextmanager
    def launching(self) -> Iterator[None]:
        """Hold back the next spare while the block lasts."""
        self._launches += 1
        self._quiet.clear()
        try:
            yield
        finally:
            self._launches -= 1
            if not self._launches:
                self._quiet.set()

    async def close(self) -> None:
        keeper, self._keeper = self._keeper, None
        if keeper:
            await cancel(keeper)
        await self._discard()

    async def _keep(self) -> None:
        backoff = pauses(longest=60)
        while True:
            try:
                self._spare = self._spare or await self._start()
                self._gone.clear()
                await first(self._spare.process.exited(), self._gone.wait())
                taken = not self._spare
                await self._discard()
            except (PinardError, OSError) as error:
                log.warning("Could not keep a spare worker: %s", error)
                taken = False
            if taken:
                backoff = pauses(longest=60)
                await woken(self._quiet, _LAUNCH_SECONDS if self._launches else 0)
            await asyncio.sleep(_HEAD_START_SECONDS if taken else next(backoff))

    async def _discard(self) -> None:
        spare, self._spare = self._spare, None
        if spare:
            await spare.discard()
