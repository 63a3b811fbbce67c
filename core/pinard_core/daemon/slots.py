"""Starts queued sessions and parks idle ones."""

from datetime import datetime, timedelta

from pinard_core.daemon import sessions
from pinard_core.daemon.change import Change
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.duty import Duty
from pinard_core.daemon.following import following
from pinard_core.model.lifecycle import Trigger
from pinard_core.model.messages import Control
from pinard_core.model.sessions import Session
from pinard_core.model.slots import plan


def _allot(daemon: Daemon, change: Change) -> datetime | None:
    live, park_after = change.live(Session).values(), timedelta(seconds=daemon.config.park_seconds)
    admit, park, again = plan(live, daemon.config.max_workers, park_after, change.now)
    for session in admit:
        sessions.move(change, session, Trigger.ADMIT)
    for session in park:
        # The worker has the last word, as a message may be reaching it at this moment.
        change.control(session, Control(action="park", launch=session.launch))
        change.save(session.but(parking=True, wanted_awake=False))
    return again


DUTY = Duty(following(_allot, lambda record: isinstance(record, Session)))
