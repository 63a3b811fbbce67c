"""What every long-running component shares: logging, stopping on a signal, retrying, and waiting."""

import asyncio
import atexit
import contextlib
import gc
import itertools
import logging
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Mapping
from typing import Any, NoReturn, TypeVar

from pinard_core.model.errors import Unavailable
from pinard_core.model.limits import backoff
from pinard_core.model.text import Redactor, secrets_in
from pinard_core.system import logs

T = TypeVar("T")
log = logging.getLogger(__name__)

# The supervisor passes a pipe under this name, and learns from it that a component is serving.
READY_FD = "PINARD_READY_FD"


def serve(main: Coroutine[Any, Any, None], env: Mapping[str, str] = os.environ) -> None:
    """Run until it returns or SIGTERM or SIGINT cancels it. The log hides the secrets in `env`."""
    logs.set_up(logging.StreamHandler(), Redactor(secrets_in(env)), as_json=logs.wants_json(env))

    async def until_signalled() -> None:
        task = asyncio.create_task(main)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await task

    atexit.register(gc.freeze)
    asyncio.run(until_signalled())


def announce_ready() -> None:
    """Tell the supervisor that this component is serving."""
    if descriptor := os.environ.pop(READY_FD, None):
        with contextlib.suppress(BrokenPipeError), os.fdopen(int(descriptor), "wb") as pipe:
            pipe.write(b"ready\n")


def pauses(first: float = 0.05, longest: float = 2.0) -> Iterator[float]:
    """How long to wait after each failure in a row."""
    return (backoff(first, longest, doublings) for doublings in itertools.count())


async def retry_forever(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try until the other side is back. For work that is saved, and safe to repeat."""
    for failures, pause in enumerate(pauses()):
        try:
            return await attempt()
        except Unavailable as error:
            if not failures:
                log.warning("%s Trying again.", error)
            await asyncio.sleep(pause)
    raise AssertionError("the pauses never end")


async def finishes(work: Awaitable[object], within: float | None) -> bool:
    """Wait for the work, and return whether it finished in time. At the deadline it is cancelled."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(within):
            await work
            return True
    return False


async def woken(event: asyncio.Event, within: float | None) -> None:
    """Wait for the event or the deadline, and clear the event."""
    await finishes(event.wait(), within)
    event.clear()


async def forever() -> NoReturn:
    """Wait until cancelled."""
    while True:
        await asyncio.Future()


async def readable(descriptor: int) -> None:
    """Wait until there is something to read from the descriptor."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    """Cancel the tasks, and wait until they have ended, in whatever way."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def first(*rivals: Coroutine[Any, Any, T]) -> T:
    """The result of the first to end; in a tie, of the first listed. The others are cancelled."""
    tasks = [asyncio.create_task(rival) for rival in rivals]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel(*tasks)
    return next(task for task in tasks if task in done).result()


@contextlib.asynccontextmanager
async def in_background(*work: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run each in a task while the block lasts. A task's failure is raised only when the block ends."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        yield
    finally:
        await cancel(*tasks)
        for task in tasks:
            if not task.cancelled():
                task.result()
