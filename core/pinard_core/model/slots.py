"""Which queued sessions start and which idle ones park, so that at most `max_workers` run."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from pinard_core.model.sessions import Runtime, Session, State

# How long a session that was woken for a side question keeps its slot, waiting to be asked.
_QUESTION_TIME = timedelta(seconds=5)


class Allotment(NamedTuple):
    admit: list[Session]
    park: list[Session]
    # When it may differ although nothing has changed.
    look_again: datetime | None


def plan(sessions: Collection[Session], max_workers: int, park_after: timedelta, now: datetime) -> Allotment:
    ready = (s for s in sessions if s.runtime is Runtime.QUEUED and not s.holds)
    queued = sorted(ready, key=lambda s: s.queued_at)
    holding = [s for s in sessions if s.runtime not in (Runtime.QUEUED, Runtime.STOPPED)]
    admit = queued[: max(0, max_workers - len(holding))]

    staying = [s for s in holding if not s.parking and s.runtime is not Runtime.STOPPING]
    needed = len(queued) + len(staying) - max_workers if len(queued) > len(admit) else 0
    resting = sorted(filter(idle, staying), key=lambda s: (s.wanted_awake, not s.holds, s.since))
    due = [
        (s, s.since + (_grace(s, park_after) if place < needed else park_after))
        for place, s in enumerate(resting)
    ]
    park = [session for session, time in due if time <= now]
    return Allotment(admit, park, min((time for _, time in due if time > now), default=None))


def competes(session: Session) -> bool:
    """Whether it has one of the workers' slots, or is in line for one."""
    waits = session.runtime is Runtime.QUEUED and session.holds
    return not (session.conducts or session.runtime is Runtime.STOPPED or waits)


def idle(session: Session) -> bool:
    return (session.state, session.reason, session.runtime) == (State.IDLE, "turn_ended", Runtime.RUNNING)


def _grace(session: Session, park_after: timedelta) -> timedelta:
    return min(_QUESTION_TIME, park_after) if session.wanted_awake else timedelta()
