"""Which queued sessions start and which idle ones park, so that at most `max_workers` run."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from pinard_core.model.sessions import Runtime, Session, idle

# How long a session that was woken for a side question keeps its slot, waiting to be asked.
_QUESTION_TIME = timedelta(seconds=5)
_JOB_TIME_IF_WANTED = timedelta(minutes=10)


class SlotPlan(NamedTuple):
    admit: list[Session]
    park: list[Session]
    # When it may differ although nothing has changed.
    look_again: datetime | None


def plan(
    sessions: Collection[Session],
    max_workers: int,
    park_after: timedelta,
    now: datetime,
    job_time: timedelta = timedelta(),
) -> SlotPlan:
    ready = (s for s in sessions if s.runtime is Runtime.QUEUED and not s.holds)
    # A review is short, has a deadline, and stands between finished work and its merge.
    queued = sorted(ready, key=lambda s: (s.post != "reviewer", s.queued_at))
    holding = [s for s in sessions if s.runtime not in (Runtime.QUEUED, Runtime.STOPPED)]
    admit = queued[: max(0, max_workers - len(holding))]

    staying = [s for s in holding if not s.parking and s.runtime is not Runtime.STOPPING]
    needed = len(queued) + len(staying) - max_workers if len(queued) > len(admit) else 0
    resting = sorted(
        filter(idle, staying), key=lambda s: (bool(s.jobs), s.wanted_awake, not s.holds, s.since)
    )
    due = [
        (s, s.since + _rest(s, park_after, job_time, wanted=place < needed))
        for place, s in enumerate(resting)
    ]
    park = [session for session, time in due if time <= now]
    return SlotPlan(admit, park, min((time for _, time in due if time > now), default=None))


def _rest(session: Session, park_after: timedelta, job_time: timedelta, *, wanted: bool) -> timedelta:
    """How long it may be idle. `wanted`: another session waits for its slot."""
    if session.jobs:
        return min(job_time, _JOB_TIME_IF_WANTED) if wanted else max(job_time, park_after)
    if not wanted:
        return park_after
    return min(_QUESTION_TIME, park_after) if session.wanted_awake else timedelta()
