"""The shape of most duties: look at the records whenever they change, or a time has come."""

import asyncio
from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Any

from pinard_core.daemon.context import Daemon
from pinard_core.model.record import Stored, utc_now
from pinard_core.store.change import Change
from pinard_core.system.service import woken

# Returns when to look again even if nothing changes.
Look = Callable[[Daemon, Change], datetime | None]


def following(
    look: Look, matters: Callable[[Stored], object]
) -> Callable[[Daemon], Coroutine[Any, Any, None]]:
    """It looks at the start, after a reload, and after each change to a record that matters."""

    async def run(daemon: Daemon) -> None:
        stirred = asyncio.Event()
        daemon.store.listeners.append(lambda record: stirred.set() if matters(record) else None)
        daemon.on_reload.append(stirred.set)
        while True:
            with daemon.store.change() as change:
                again = look(daemon, change)
            await woken(stirred, (again - utc_now()).total_seconds() if again else None)

    return run
