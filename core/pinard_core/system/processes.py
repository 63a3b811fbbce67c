"""Running a program, and finding, awaiting and stopping processes."""

import asyncio
import contextlib
import os
import select
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from pinard_core.model.errors import PinardError
from pinard_core.model.limits import KB
from pinard_core.system.service import finishes, readable

# Children inherit this variable, so its value finds them even once their parents are gone.
MARKER = "PINARD_MARKER"

GRACE_SECONDS = 3.0
_KILL_SECONDS = 10.0
# A program may leave a child in the background that holds its output open for ever.
_DRAIN_SECONDS = 0.5
_STOP_ROUNDS = 20


@dataclass(frozen=True)
class Process:
    """One process. A pid alone is not enough, because pids are reused."""

    pid: int
    started: float

    @classmethod
    def find(cls, pid: int) -> "Process | None":
        """The process that runs under this pid now. A zombie does not run."""
        try:
            found = psutil.Process(pid)
            with found.oneshot():
                if found.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD):
                    return None
                # Linux counts from boot, and its idea of when that was moves with the clock.
                origin = psutil.boot_time() if sys.platform == "linux" else 0
                return cls(pid, round(found.create_time() - origin, 2))
        except (psutil.NoSuchProcess, psutil.AccessDenied):
            return None

    @property
    def alive(self) -> bool:
        return Process.find(self.pid) == self

    def signal(self, number: int) -> None:
        if self.alive:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(self.pid, number)

    async def exited(self) -> None:
        """Return once it has ended, whoever its parent is."""
        with contextlib.suppress(ProcessLookupError), contextlib.ExitStack() as stack:
            descriptor = _watch_exit(self.pid, stack)
            # Checked after the watch is set, so that the watch is known to be on this very process.
            if self.alive:
                await readable(descriptor)


def _watch_exit(pid: int, stack: contextlib.ExitStack) -> int:
    """A descriptor that becomes readable when the process ends."""
    if sys.platform == "linux":
        descriptor = os.pidfd_open(pid)
        stack.callback(os.close, descriptor)
        return descriptor
    else:  # noqa: RET505 (mypy skips only a branch)
        queue = stack.enter_context(contextlib.closing(select.kqueue()))
        queue.control([select.kevent(pid, select.KQ_FILTER_PROC, select.KQ_EV_ADD, select.KQ_NOTE_EXIT)], 0)
        return queue.fileno()


def family(roots: Iterable[Process] = (), marker: str = "") -> set[Process]:
    """The roots, all that carry the marker, and their descendants; never the caller. It blocks."""
    pending = [root.pid for root in roots if root.alive]
    children = defaultdict(list)
    for pid in set(psutil.pids()) - {os.getpid()}:
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            children[process.ppid()].append(pid)
            if marker and process.environ().get(MARKER) == marker:
                pending.append(pid)
    pids = set()
    while pending:
        pids.add(pid := pending.pop())
        pending += children.pop(pid, [])
    return {found for pid in pids - {os.getpid()} if (found := Process.find(pid))}


async def all_exited(processes: Iterable[Process]) -> None:
    for process in processes:
        await process.exited()


async def stop(processes: Collection[Process], grace: float = GRACE_SECONDS) -> None:
    """Ask, then force, and return only once they are all gone."""
    for number, seconds in ((signal.SIGTERM, grace), (signal.SIGKILL, _KILL_SECONDS)):
        for process in processes:
            process.signal(number)
        if await finishes(all_exited(processes), seconds):
            return
    if left := sorted(process.pid for process in processes if process.alive):
        raise PinardError(f"Could not stop process {', '.join(map(str, left))}. Stop it by hand.")


async def stop_family(
    roots: Collection[Process] = (), marker: str = "", grace: float = GRACE_SECONDS
) -> None:
    """Stop a `family`, with whatever it starts while it is being stopped."""
    for round_ in range(_STOP_ROUNDS):
        if not (found := await asyncio.to_thread(family, roots, marker)):
            return
        await stop(found, 0 if round_ > 1 else grace)
    raise PinardError("Some processes start again as fast as they are stopped. Stop them by hand.")


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    errors: str
    # Whether the start of the output was dropped.
    cut: bool = False


class TimedOut(PinardError):
    def __init__(self, program: str, seconds: float, output: str) -> None:
        super().__init__(f"{program} did not finish within {seconds:g} s, and was stopped.")
        self.output = output


class _Tails(asyncio.SubprocessProtocol):
    def __init__(self, keep: int) -> None:
        self._keep = keep
        self._tails = {1: bytearray(), 2: bytearray()}
        self.cut = False
        self.exited, self.drained = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        tail = self._tails[fd]
        tail += data
        self.cut |= fd == 1 and len(tail) > self._keep
        del tail[: -self._keep]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()

    def text(self, fd: int) -> str:
        return self._tails[fd].decode(errors="replace")


async def run(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str],
    within: float,
    cwd: Path | None = None,
    stdin: bytes | None = None,
    keep: int = 64 * KB,
    interleave: bool = False,
    inherit: Collection[int] = (),
) -> Finished:
    """Run a program to its end, and keep the last `keep` bytes of each output.

    With `interleave`, its errors go among its output. On a time-out or a cancel its whole tree is stopped.
    """
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            lambda: _Tails(keep),
            *argv,
            cwd=cwd,
            env=env,
            pass_fds=inherit,
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
            stderr=subprocess.STDOUT if interleave else subprocess.PIPE,
            # With no terminal, nothing that it runs can ask a question.
            start_new_session=True,
        )
    )
    try:
        # If cancelled here, asyncio would kill the program alone, and wait for ever on its children's pipes.
        transport, tails = await asyncio.shield(starting)
    except OSError as error:
        raise PinardError(f"Could not run {argv[0]}: {error.strerror}: {error.filename}.") from error
    except asyncio.CancelledError:
        with contextlib.suppress(OSError):
            await _end(*await starting)
        raise
    try:
        if stdin is not None and isinstance(pipe := transport.get_pipe_transport(0), asyncio.WriteTransport):
            pipe.write(stdin)
            pipe.write_eof()
        if not await finishes(tails.exited.wait(), within):
            raise TimedOut(str(argv[0]), within, tails.text(1) + tails.text(2))
        await finishes(tails.drained.wait(), _DRAIN_SECONDS)
    finally:
        await _end(transport, tails)
    return Finished(transport.get_returncode() or 0, tails.text(1), tails.text(2), tails.cut)


async def _end(transport: asyncio.SubprocessTransport, tails: _Tails) -> None:
    with contextlib.closing(transport):
        if not tails.exited.is_set():
            await _stop_tree(transport.get_pid())
            await tails.exited.wait()


async def _stop_tree(pid: int) -> None:
    try:
        if leader := Process.find(pid):
            await stop_family([leader])
    finally:
        # Those whose parents have gone are still in the group.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
