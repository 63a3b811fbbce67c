"""Schedules: what the daemon remembers of them, when one is due, and what an admin may do to one."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal

from pinard_core.config.schedule import Action, Schedule
from pinard_core.model.commands import Command
from pinard_core.model.names import pick
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, headline

# A run this late is on time, even with no backfill.
_GRACE = timedelta(minutes=2)
# A second request for a run within this time is taken for a double click.
_DOUBLE_CLICK = timedelta(seconds=10)
_RUNS_KEPT = 5
_REASON_CHARACTERS = 300

Outcome = Literal["started", "finished", "stopped", "failed", "skipped"]


class PastRun(Record):
    at: datetime
    outcome: Outcome
    session: str = ""
    # Why it failed or was skipped.
    reason: str = ""


class ScheduleState(Stored):
    table = "schedules"
    public = True

    # What the file said when it was last read. A command is left out, as it may hold a secret.
    name: str = ""
    project: str = ""
    parcelle: str = ""
    cron: str = ""
    timezone: str = ""
    machine_zone: bool = False
    title: str = ""
    once: bool = False
    enabled: bool = True
    removed: bool = False

    # Every slot up to this instant has been run or reported.
    settled: datetime | None = None
    # With its zone's offset.
    next_run: datetime | None = None
    last_run: datetime | None = None
    # It came from the Go tool, where no `enabled` key means off. It holds until the file has that key.
    kept_off: bool = False
    # It was to run once, and its slot has come.
    spent: bool = False
    # Who asked for a run that has yet to start.
    requested_by: str = ""
    # When someone last asked for one.
    requested_at: datetime | None = None
    # A slot came during a freeze, and its run has yet to start.
    deferred: bool = False
    command_running: bool = False
    # Its sessions whose first turn is not over.
    awaited: tuple[str, ...] = ()
    # The last few, newest first.
    runs: tuple[PastRun, ...] = ()

    @property
    def ended(self) -> bool:
        return self.removed

    @property
    def status(self) -> str:
        return "paused" if not self.enabled else "finished" if self.spent else "on"


class ScheduleEvent(Record):
    """What became of a run. The status is in the subject: spawned, skipped, failed or completed."""

    project: str
    schedule: str
    timestamp: datetime
    session: str = ""
    reason: str = ""
    error: str = ""


@dataclass(frozen=True)
class Due:
    slot: datetime
    too_late: bool = False


def named(name: str, schedules: dict[str, Schedule]) -> Schedule:
    by_name = {schedule.name: schedule for schedule in schedules.values()}
    return schedules.get(name) or by_name[pick("schedule", name, by_name)]


def adopt(schedule: Schedule, state: ScheduleState | None, now: datetime) -> ScheduleState:
    """The state in line with the file. What is new, retimed or resumed owes nothing for the past."""
    state = state or ScheduleState(id=schedule.id)
    cron, timezone = schedule.timetable.cron, str(schedule.timetable.zone)
    imported = not state.cron
    # A laptop that travels, or a service with another TZ than the shell, is nobody's edit.
    rezoned = state.timezone != timezone and not (state.machine_zone and schedule.machine_zone)
    retimed = not imported and (state.cron != cron or rezoned)
    spent = schedule.once and (state.last_run is not None if imported else state.spent and not retimed)
    fresh = retimed or state.removed or state.status != "on"
    state = state.but(
        name=schedule.name,
        project=schedule.project,
        parcelle=schedule.parcelle,
        cron=cron,
        timezone=timezone,
        machine_zone=schedule.machine_zone,
        title="A shell command" if schedule.command else headline(schedule.task),
        once=schedule.once,
        enabled=not state.kept_off if schedule.enabled is None else schedule.enabled,
        removed=False,
        kept_off=state.kept_off and schedule.enabled is None,
        spent=spent,
    )
    if state.status != "on":
        return state.but(next_run=None)
    settled = state.settled or now
    return _settled(schedule, state, max(settled, now) if fresh else settled)


def due(schedule: Schedule, state: ScheduleState, now: datetime) -> Due | None:
    """The run that is owed now, if any. However many slots have passed, they are one run."""
    if state.status != "on" or not state.settled:
        return None
    if not (first := schedule.timetable.next(state.settled)) or first > now:
        return None
    window = max(timedelta(hours=schedule.backfill_hours), _GRACE)
    slot = schedule.timetable.next(max(state.settled, now - window))
    return Due(slot) if slot and slot <= now else Due(first, too_late=True)


def settle(schedule: Schedule, state: ScheduleState, now: datetime) -> ScheduleState:
    """The state once what was due has been run or reported."""
    if schedule.once:
        return state.but(settled=now, spent=True, next_run=None)
    return _settled(schedule, state, now)


def deferred(schedule: Schedule, state: ScheduleState, now: datetime) -> ScheduleState:
    """The state during a freeze. However long that lasts, its slots are owed one run."""
    return settle(schedule, state, now).but(deferred=True) if due(schedule, state, now) else state


def with_run(state: ScheduleState, run: PastRun) -> ScheduleState:
    """The state with the run among its last ones. A session's outcome takes the place of its start."""
    run = run.but(reason=clip(run.reason, _REASON_CHARACTERS))
    if run.session and run.outcome != "started":
        runs = (run.but(at=old.at) if old.session == run.session else old for old in state.runs)
        return state.but(runs=tuple(runs))
    return state.but(runs=(run, *state.runs)[:_RUNS_KEPT])


def already_requested(state: ScheduleState, now: datetime) -> bool:
    """Whether a run that someone asked for is yet to start, has just begun, or is in its first turn."""
    if not (asked := state.requested_at):
        return False
    working = any(run.at >= asked and run.session in state.awaited for run in state.runs)
    return bool(state.requested_by) or working or now - asked < _DOUBLE_CLICK


def upcoming(schedule: Schedule, state: ScheduleState, after: datetime, count: int) -> list[datetime]:
    most = 0 if state.status != "on" else 1 if schedule.once else count
    return [local(schedule, slot) for slot in islice(schedule.timetable.slots(after), most)]


def local(schedule: Schedule, instant: datetime) -> datetime:
    """The instant in its zone, at a fixed offset: Python compares times of one zone by their clock faces."""
    return datetime.fromisoformat(instant.astimezone(schedule.timetable.zone).isoformat())


def when(time: datetime) -> str:
    return f"{time:%a %Y-%m-%d %H:%M %z}"


def outlook(state: ScheduleState) -> str:
    if state.next_run:
        return f"{'Runs once' if state.once else 'Next run'}: {when(state.next_run)}"
    if state.kept_off:
        return "Off, as it was in the Go tool"
    return "Finished" if state.enabled else "Paused"


def changed_nothing(session: Session) -> bool:
    work = session.work
    return not (work.head or work.uncommitted or work.push_error or session.merge_request)


def _settled(schedule: Schedule, state: ScheduleState, until: datetime) -> ScheduleState:
    slot = schedule.timetable.next(until)
    return state.but(settled=until, next_run=slot and local(schedule, slot))


class ChangeSchedule(Command):
    verb = "schedule"

    action: Action
    name: str
    # The rest is for `add`. There is no `command`: only who can edit the file may run a shell.
    project: str = ""
    cron: str = ""
    timezone: str = ""
    prompt: str = ""
    once: bool = False
    agent: str = ""
    model: str = ""
    parcelle: str = ""

    @property
    def named(self) -> str:
        return self.name

    @property
    def gist(self) -> str:
        return " ".join(filter(None, (self.action, self.project, self.cron, headline(self.prompt))))


def confirmation(action: Action, state: ScheduleState) -> str:
    if action in ("add", "resume") and state.spent:
        return f"{state.name} has had its one run. For another, change its cron line or run it by hand."
    return {
        "add": f"Added {state.name}. {outlook(state)}.",
        "pause": f"Paused {state.name}.",
        "resume": f"Resumed {state.name}. {outlook(state)}.",
        "run": f"A run of {state.name} is queued.",
        "remove": f"Removed {state.name}.",
    }[action]
