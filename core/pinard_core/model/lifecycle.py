"""The one table by which a session's state and its runtime's state change.

A trigger that the table does not allow changes nothing. Ending takes two steps, END and then KILLED or
FINISHED, so that a session is reported as over only once its processes and workspace are seen to be gone.
"""

from collections.abc import Set
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from pinard_core.model.errors import Refused
from pinard_core.model.sessions import Runtime, Session, State


class Trigger(Enum):
    ADMIT = auto()
    LAUNCHED = auto()
    WORKING = auto()
    ASKING = auto()
    QUESTION = auto()
    IDLE = auto()
    PARK = auto()
    WAKE = auto()
    SILENT = auto()
    UNSURE = auto()
    RECOVER = auto()
    FAIL = auto()
    STOPPED = auto()
    END = auto()
    KILLED = auto()
    FINISHED = auto()
    RESTORE = auto()
    MOVE = auto()


@dataclass(frozen=True)
class Rule:
    """A transition from any of `states` with any of `runtimes`. What it leaves as None stays as it is."""

    states: Set[State]
    runtimes: Set[Runtime]
    state: State | None = None
    runtime: Runtime | None = None
    reason: str | None = None


S, R = State, Runtime
_ENDED = {S.DONE, S.TERMINATED}
_LIVE = set(S) - _ENDED
# A quick worker can report before the host has said that it started.
_UP = {R.STARTING, R.RUNNING}

TABLE: dict[Trigger, Rule] = {
    Trigger.ADMIT: Rule({S.NOT_STARTED, S.IDLE}, {R.QUEUED}, None, R.STARTING, "starting"),
    Trigger.LAUNCHED: Rule(_LIVE, {R.STARTING}, None, R.RUNNING),
    Trigger.WORKING: Rule(_LIVE, _UP, S.WORKING, None, "task_in_progress"),
    Trigger.ASKING: Rule(_LIVE, _UP, S.NEEDS_INPUT, None, "permission"),
    Trigger.QUESTION: Rule(_LIVE, _UP, S.NEEDS_INPUT, None, "question"),
    Trigger.IDLE: Rule(_LIVE, _UP, S.IDLE, None, "turn_ended"),
    Trigger.PARK: Rule(_LIVE, _UP, S.IDLE, R.STOPPING, "parked"),
    Trigger.WAKE: Rule({S.IDLE, S.STUCK}, {R.STOPPED}, S.IDLE, R.QUEUED, "queued"),
    Trigger.SILENT: Rule({S.WORKING}, {R.RUNNING}, S.STUCK, None, "silent"),
    Trigger.UNSURE: Rule(_LIVE, {R.RUNNING}, S.DETECTING, None, "probe_failed"),
    Trigger.RECOVER: Rule(_LIVE, _UP, S.DETECTING, R.STARTING, "recovering"),
    Trigger.FAIL: Rule(_LIVE, _UP, S.STUCK, R.STOPPING, "agent_failed"),
    Trigger.STOPPED: Rule(_LIVE, {R.STOPPING}, None, R.STOPPED),
    Trigger.END: Rule(_LIVE, set(R), None, R.STOPPING, "ending"),
    Trigger.KILLED: Rule(_LIVE, {R.STOPPING}, S.TERMINATED, R.STOPPED, "killed"),
    Trigger.FINISHED: Rule(_LIVE, {R.STOPPING}, S.DONE, R.STOPPED, "finished"),
    Trigger.RESTORE: Rule(_ENDED | {S.STUCK}, {R.STOPPED}, S.NOT_STARTED, R.QUEUED, "queued"),
    Trigger.MOVE: Rule(_LIVE, set(R), S.NOT_STARTED, R.QUEUED, "queued"),
}


def allows(session: Session, trigger: Trigger) -> bool:
    rule = TABLE[trigger]
    return session.state in rule.states and session.runtime in rule.runtimes


def step(session: Session, trigger: Trigger, now: datetime, *, reason: str = "", detail: str = "") -> Session:
    """The session after the trigger. `reason` replaces the table's with a more exact one."""
    if not allows(session, trigger):
        raise Refused(f"Cannot {trigger.name.lower()} {session.id}: it is {session.status}.")
    rule = TABLE[trigger]
    if rule.reason:
        state, reason = rule.state or session.state, reason or rule.reason
        if (state, reason) != (session.state, session.reason):
            session = session.but(state=state, reason=reason, since=now)
        session = session.but(detail=detail)
    return _enter(session, rule.runtime, now) if rule.runtime else session


def _enter(session: Session, runtime: Runtime, now: datetime) -> Session:
    session = session.but(runtime=runtime)
    match runtime:
        case Runtime.QUEUED:
            return session.but(queued_at=now, losses=0)
        case Runtime.STARTING:
            return session.but(launch=session.launch + 1, worker_pid=None, parking=False, open_requests=())
        case Runtime.RUNNING:
            return session
        case Runtime.STOPPING:
            questions = () if session.ending else session.questions
            return session.but(parking=False, busy=False, open_requests=(), questions=questions, progress="")
        case Runtime.STOPPED:
            return session.but(worker_pid=None, ending=None)


def awake(session: Session) -> bool:
    return session.runtime in _UP


def silent(session: Session) -> bool:
    """Whether it is stuck in mid-turn, with its worker still running."""
    return (session.state, session.reason) == (State.STUCK, "silent")


def activity(session: Session) -> Trigger:
    """The trigger that fits what the worker last reported."""
    if session.open_requests:
        return Trigger.ASKING
    if session.questions:
        return Trigger.QUESTION
    return Trigger.WORKING if session.busy else Trigger.IDLE


def at_work(session: Session) -> bool:
    """Whether it has work in hand. A run that only waits for its review, or that has failed, has none."""
    if session.ending or session.ended:
        return False
    resting = session.state in (State.IDLE, State.STUCK) and not (session.busy or session.planning)
    return not resting or session.runtime in (Runtime.QUEUED, Runtime.STARTING)
