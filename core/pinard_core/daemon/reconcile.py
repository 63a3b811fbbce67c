"""The shapes of a duty: look at the records when they change, run a task for each session, keep a server."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from datetime import datetime
from typing import Any, TypeVar

from pinard_core.config.schema import Config
from pinard_core.daemon.context import Daemon
from pinard_core.model.errors import PinardError
from pinard_core.model.record import Stored, utc_now
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change
from pinard_core.store.records import Store
from pinard_core.system import disk_space, logs
from pinard_core.system.service import pauses, woken

# Returns when to look again even if nothing changes.
Look = Callable[[Daemon, Change], datetime | None]
Run = Callable[[Daemon], Coroutine[Any, Any, None]]

log = logging.getLogger(__name__)
S = TypeVar("S")
R = TypeVar("R", bound=Stored)

_RETRY_SECONDS = 2


def together(*runs: Run) -> Run:
    """Several loops as one duty's `run`."""

    async def run(daemon: Daemon) -> None:
        async with asyncio.TaskGroup() as tasks:
            for each in runs:
                tasks.create_task(each(daemon))

    return run


def changes_to(daemon: Daemon, *kinds: type[Stored]) -> asyncio.Event:
    """An event that is set at each reload, and whenever a record of those kinds changes."""
    changed = asyncio.Event()
    daemon.on_reload.append(changed.set)
    if kinds:
        daemon.store.listeners.append(lambda record: changed.set() if isinstance(record, kinds) else None)
    return changed


def reconcile(look: Look, matters: Callable[[Stored], object]) -> Run:
    """A loop that looks at the start, after a reload, and after each change to a record that matters."""

    async def run(daemon: Daemon) -> None:
        changed = changes_to(daemon)
        daemon.store.listeners.append(lambda record: changed.set() if matters(record) else None)
        while True:
            with daemon.store.change() as change:
                again = look(daemon, change)
            await woken(changed, (again - utc_now()).total_seconds() if again else None)

    return run


async def per_session(
    store: Store, phase: Callable[[Session], Hashable | None], work: Callable[[Session], Awaitable[None]]
) -> None:
    await per_record(store, Session, phase, work)


async def per_record(
    store: Store, kind: type[R], phase: Callable[[R], Hashable | None], work: Callable[[R], Awaitable[None]]
) -> None:
    """Run `work` once for each phase that a record enters, and cancel it when the phase is over.

    The phase is read from the record, so a daemon that starts after a crash does just what any other would.
    """
    running: dict[str, tuple[Hashable | None, asyncio.Task[None]]] = {}

    async def follow(earlier: asyncio.Task[None] | None, record: R) -> None:
        if earlier:
            await _finished(earlier)
        if phase(record) is not None:
            # The task may have been started by a command, which it outlives.
            with logs.about(session=record.id if kind is Session else "", command=""):
                await _retry_forever(work, record)
        elif running[record.id][1] is asyncio.current_task():
            del running[record.id]

    def notice(record: Stored) -> None:
        if not isinstance(record, kind):
            return
        before, earlier = running.get(record.id, (None, None))
        if (now := phase(record)) != before:
            if earlier:
                earlier.cancel()
            running[record.id] = now, tasks.create_task(follow(earlier, record))

    async with asyncio.TaskGroup() as tasks:
        store.listeners.append(notice)
        try:
            for record in store.live(kind).values():
                notice(record)
            await asyncio.Future()
        finally:
            store.listeners.remove(notice)


async def _finished(task: asyncio.Task[None]) -> None:
    """Wait for the task, even when cancelled, so that two phases of one record never overlap."""
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise


async def _retry_forever(work: Callable[[R], Awaitable[None]], record: R) -> None:
    for pause in pauses(1, 60):
        try:
            await work(record)
        except Exception as error:
            if disk_space.ran_out(error):
                # The whole daemon waits for room, and says so.
                raise
            log.exception("Trouble with %s. Trying again in %d s.", record.id, pause)
            await asyncio.sleep(pause)
        else:
            return


async def keep_listening(
    daemon: Daemon,
    problem: str,
    wanted: Callable[[Config], S | None],
    listening: Callable[[S], contextlib.AbstractAsyncContextManager[None]],
) -> None:
    """Keep a server as the configuration wants it. `wanted` gives its settings, or None while it is off."""
    reloaded = changes_to(daemon)
    while True:
        settings = wanted(daemon.config)
        try:
            async with contextlib.nullcontext() if settings is None else listening(settings):
                daemon.alerts.clear(problem)
                while wanted(daemon.config) == settings:
                    await woken(reloaded, None)
        except PinardError as error:
            daemon.alerts.note(problem, str(error))
            await woken(reloaded, _RETRY_SECONDS)
