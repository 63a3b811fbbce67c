"""Starts queued sessions and parks idle ones."""

import asyncio
from datetime import timedelta

from pinard_core.daemon import sessions
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.duty import Duty
from pinard_core.model.lifecycle import Trigger
from pinard_core.model.messages import Control
from pinard_core.model.sessions import Session
from pinard_core.model.slots import plan
from pinard_core.service import woken


async def allot_forever(daemon: Daemon) -> None:
    changed = asyncio.Event()
    daemon.store.listeners.append(lambda _: changed.set())
    daemon.on_reload.append(changed.set)
    while True:
        config = daemon.config
        with daemon.store.change() as change:
            live = change.live(Session).values()
            admit, park, again = plan(
                live, config.max_workers, timedelta(seconds=config.park_seconds), change.now
            )
            for session in admit:
                sessions.move(change, session, Trigger.ADMIT)
            for session in park:
                # The worker has the last word, as a message may be reaching it at this moment.
                change.control(session, Control(action="park", launch=session.launch))
                change.save(session.but(parking=True, wanted_awake=False))
        await woken(changed, (again - change.now).total_seconds() if again else None)


DUTY = Duty(allot_forever)
