"""Starts queued sessions and parks idle ones."""

from datetime import datetime, timedelta

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.remote.model import spread
from pinard_core.features.sessions.daemon import sessions
from pinard_core.features.workers.model import SlotPlan, plan
from pinard_core.model.lifecycle import Trigger
from pinard_core.model.messages import Control
from pinard_core.model.remote.hosts import Machine, slots_of
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def _assign_slots(daemon: Daemon, change: Change) -> datetime | None:
    live, park_after = change.live(Session).values(), timedelta(seconds=daemon.config.park_seconds)
    workers, conductors = [s for s in live if not s.conducts], [s for s in live if s.conducts]
    # Conductors take no slot, so a full fleet can still be asked about.
    groups = [(conductors, len(conductors))]
    machines, most = daemon.host.links.machines, daemon.config.max_workers
    slots = slots_of(machines, most)
    groups += [(group, slots[name]) for name, group in spread(workers, machines, most).items()]
    job_time = timedelta(seconds=daemon.config.background_seconds)
    times = [
        _carry_out(change, plan(group, room, park_after, change.now, job_time)) for group, room in groups
    ]
    return min(filter(None, times), default=None)


def _carry_out(change: Change, slot_plan: SlotPlan) -> datetime | None:
    admit, park, again = slot_plan
    for session in admit:
        sessions.move(change, session, Trigger.ADMIT)
    for session in park:
        # The worker has the last word, as a message may be reaching it at this moment.
        change.control(session, Control(action="park", launch=session.launch))
        change.save(session.but(parking=True, wanted_awake=False))
    return again


DUTY = Duty(reconcile(_assign_slots, lambda record: isinstance(record, Session | Machine)))
