"""A worker that has no session yet, and keeping one at hand."""

import asyncio
import contextlib
import logging
import os
import secrets
import shlex
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from pathlib import Path

from pinard_core.host.fork_server import ForkServer
from pinard_core.model.errors import PinardError
from pinard_core.model.text import tail
from pinard_core.plugins.protocols.runtime import Runtime
from pinard_core.system.files import descriptor_of
from pinard_core.system.processes import Process, stop
from pinard_core.system.service import cancel, first, pauses, woken
from pinard_core.system.threads import on_own_thread
from pinard_core.worker.forking import pid_file

log = logging.getLogger(__name__)

# Dozens of workers may be doing their imports at once, on a small machine.
_START_SECONDS = 180
# After a launch, its worker is starting the agent. Starting the next spare would slow that down.
_HEAD_START_SECONDS = 0.2
# A launch that takes longer is waiting for `post_create` or the network.
_LAUNCH_SECONDS = 3
_READING = os.O_RDONLY | os.O_NONBLOCK


class EndedEarly(PinardError):
    """A worker died before it had its session."""


class Spare:
    """A waiting worker. Only this process writes to its FIFO, so it reads the end when this process dies."""

    # What the runtime started: the holder of a forked worker's pane, or else the worker itself.
    shown: Process

    def __init__(self, folder: Path, worker: Sequence[str], server: ForkServer | None) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.fifo = folder / secrets.token_hex(8)
        self.output = self.fifo.with_suffix(".log")
        self._worker, self._server = worker, server
        self._process: Process | None = None
        os.mkfifo(self.fifo, 0o600)
        with descriptor_of(self.fifo, _READING):
            self._pipe = os.fdopen(os.open(self.fifo, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0)
        self._listening = on_own_thread(self._await_reader)

    @classmethod
    async def start(
        cls,
        runtime: Runtime,
        folder: Path,
        worker: Sequence[str],
        env: Mapping[str, str],
        server: ForkServer | None,
    ) -> "Spare":
        """With a server, the worker is forked from it. With none, the runtime runs `worker`."""
        spare = cls(folder, worker, server)
        try:
            argv = [*(server.holder() if server else worker), str(spare.fifo)]
            if not (shown := Process.find(await runtime.start(argv, env, spare.output))):
                raise spare._ended()
        except BaseException:
            spare._let_go()
            raise
        spare.shown = shown
        return spare

    async def ready(self) -> Process:
        """The worker's process, once it waits for its assignment."""
        await self._unless_it_ends(self._await_process())
        assert self._process
        return self._process

    async def hand(self, assignment: bytes) -> None:
        """Give a worker that is `ready` its assignment."""
        await self._unless_it_ends(self._send(assignment))
        self.fifo.unlink()
        pid_file(self.fifo).unlink(missing_ok=True)
        self._pipe.close()

    async def discard(self) -> None:
        # While its holder lives, that pid is still the worker's.
        with contextlib.suppress(OSError, ValueError):
            self._process = self._process or (self._find() if self.shown.alive else None)
        self._let_go()
        await stop({self.shown, self._process or self.shown})

    async def _unless_it_ends(self, step: Coroutine[None, None, bool]) -> None:
        try:
            async with asyncio.timeout(_START_SECONDS):
                done = await first(step, self.shown.exited())
        except TimeoutError:
            if self._server:
                # It may be what hangs. The next worker gets another.
                await self._server.close()
            raise PinardError(
                f"The worker did not start within {_START_SECONDS} s. Is the machine overloaded?"
            ) from None
        except OSError:
            done = False
        if not done:
            raise self._ended()

    async def _await_process(self) -> bool:
        await self._listening
        self._process = self._find()
        return bool(self._process)

    def _find(self) -> Process | None:
        return Process.find(int(pid_file(self.fifo).read_text())) if self._server else self.shown

    def _await_reader(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.close(os.open(self.fifo, os.O_WRONLY))

    async def _send(self, data: bytes) -> bool:
        loop, room = asyncio.get_running_loop(), asyncio.Event()
        while data := data[self._pipe.write(data) or 0 :]:
            loop.add_writer(descriptor := self._pipe.fileno(), room.set)
            try:
                await woken(room, None)
            finally:
                loop.remove_writer(descriptor)
        return True

    def _ended(self) -> EndedEarly:
        logs = filter(Path.exists, [self.output, *([self._server.log] if self._server else [])])
        said = tail("".join(file.read_text(errors="replace") for file in logs).strip(), 1000)
        hint = said or f"Run `{shlex.join(self._worker)} {os.devnull}` to see why."
        return EndedEarly(f"The worker ended as it started. {hint}")

    def _let_go(self) -> None:
        # Opening it for reading frees the thread that waits for a reader.
        with contextlib.suppress(FileNotFoundError), descriptor_of(self.fifo, _READING):
            self.fifo.unlink()
        self._pipe.close()
        self.output.unlink(missing_ok=True)
        pid_file(self.fifo).unlink(missing_ok=True)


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
        if spare and spare.shown.alive:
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
                await first(self._spare.shown.exited(), self._gone.wait())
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
