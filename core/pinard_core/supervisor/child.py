"""One run of a component: its process, its output, and its word that it serves."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterator

from pinard_core.config.vignoble import Vignoble
from pinard_core.model.limits import KB
from pinard_core.supervisor import pids
from pinard_core.supervisor.components import Component
from pinard_core.system import processes

GRACE_SECONDS = 5
_LONGEST_LINE = 64 * KB


async def run(
    vignoble: Vignoble, component: Component, on_line: Callable[[str], None], on_ready: Callable[[], None]
) -> int:
    """Run it, and return its exit status. A cancel stops it, but not its children: they may be workers."""
    with _pipe(on_line) as output, _pipe(lambda _: on_ready()) as ready:
        child = component.start(vignoble, ready, output)
        if process := processes.Process.find(child.pid):
            try:
                pids.record(vignoble, component.name, child.pid)
                await process.exited()
            finally:
                await processes.stop([process], GRACE_SECONDS)
                child.wait()
                pids.forget(vignoble, component.name)
        return child.wait()


@contextlib.contextmanager
def _pipe(on_line: Callable[[str], None]) -> Iterator[int]:
    """A pipe's writing end. Nothing waits for the pipe to close, as a grandchild may hold it open."""
    loop, (reading, writing) = asyncio.get_running_loop(), os.pipe()
    os.set_blocking(reading, False)
    unfinished = b""

    def read() -> None:
        nonlocal unfinished
        with contextlib.suppress(BlockingIOError):
            *lines, unfinished = (unfinished + os.read(reading, _LONGEST_LINE)).split(b"\n")
            if len(unfinished) >= _LONGEST_LINE:
                lines, unfinished = [*lines, unfinished], b""
            for line in lines:
                on_line(line.decode(errors="replace"))

    loop.add_reader(reading, read)
    try:
        yield writing
    finally:
        loop.remove_reader(reading)
        read()
        if unfinished:
            on_line(unfinished.decode(errors="replace"))
        os.close(reading)
        os.close(writing)
