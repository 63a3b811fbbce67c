"""The scheduler. A slot is settled in the same change as its run, so no crash repeats or loses one."""

import asyncio
import logging
from typing import TYPE_CHECKING

from pinard_core.config.schedule import Schedule
from pinard_core.config_files.schedules import SCHEDULES_FILE, load_with_warnings
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import changes_to, together
from pinard_core.features.freeze.model import Freeze, freeze_on
from pinard_core.features.schedules.asks import FAILED, SKIPPED
from pinard_core.features.schedules.daemon import runs as schedule_runs
from pinard_core.features.schedules.daemon.runs import change_schedule, run_now
from pinard_core.features.schedules.model import ScheduleState, adopt, deferred, due, local, settle, when
from pinard_core.features.sessions.daemon import drafts, sessions
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.host.interface import ShellCommand
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.lifecycle import at_work
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Origin, Session, State
from pinard_core.store.change import Change
from pinard_core.system.service import woken

if TYPE_CHECKING:
    from pinard_core.features.schedules.daemon.alarm import Alarm

log = logging.getLogger(__name__)

_ALERT = "schedules"
_ORIGIN = Origin(surface="schedule")


class Scheduler:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._store = daemon.store
        # The last good ones.
        self._schedules: dict[str, Schedule] = {}
        self._warned: tuple[str, ...] = ()
        self._changed = changes_to(daemon, ScheduleState, Freeze)
        self._alarm: Alarm | None = None
        self._tasks = asyncio.TaskGroup()
        self._commands: dict[str, asyncio.Task[None]] = {}

    async def run_forever(self) -> None:
        try:
            async with self._tasks:
                while True:
                    self._read()
                    for id, state in self._store.live(ScheduleState).items():
                        if state.command_running and id not in self._commands:
                            self._commands[id] = self._tasks.create_task(self._abandon_command(id))
                    for schedule in self._schedules.values():
                        await self._run_if_due(schedule)
                    self._set_alarm()
                    await woken(self._changed, None)
        finally:
            if self._alarm:
                self._alarm.close()

    def _read(self) -> None:
        """Read the file, before every look, so that nothing runs that was just paused or removed."""
        try:
            loaded = load_with_warnings(self._daemon.vignoble, self._daemon.config)
        except ConfigError as mistake:
            meanwhile = "The last good schedules stay" if self._schedules else "No schedule runs"
            self._daemon.alerts.note(_ALERT, f"{mistake}\n{meanwhile} until {SCHEDULES_FILE} is mended.")
            return
        self._daemon.alerts.clear(_ALERT)
        for warning in loaded.warnings:
            if warning not in self._warned:
                log.warning("%s", warning)
        self._schedules, self._warned = loaded.schedules, loaded.warnings
        with self._store.change() as change:
            for id, state in change.live(ScheduleState).items():
                if id not in self._schedules:
                    change.save(state.but(removed=True, requested_by=""))
            for id, schedule in self._schedules.items():
                change.save(adopt(schedule, change.get(ScheduleState, id), change.now))

    def _set_alarm(self) -> None:
        if self._schedules and not self._alarm:
            from pinard_core.features.schedules.daemon.alarm import Alarm

            self._alarm = Alarm(self._changed.set)
        if self._alarm:
            self._alarm.set(
                (self._schedules[id].timetable, state.settled)
                for id, state in self._store.live(ScheduleState).items()
                if id in self._schedules and state.next_run and state.settled
            )

    def _state(self, id: str) -> ScheduleState:
        state = self._store.get(ScheduleState, id)
        assert state, "states are never deleted"
        return state

    async def _run_if_due(self, schedule: Schedule) -> None:
        state = self._state(schedule.id)
        if not (state.requested_by or state.deferred or due(schedule, state, utc_now())):
            return
        draft = None if schedule.command else await self._draft(schedule, state)
        with self._store.change() as change:
            state, why = _claim(change, schedule, self._state(schedule.id))
            if why and isinstance(draft, PinardError):
                error = self._daemon.redact(f"It could not start. {draft}")
                state = schedule_runs.failed(change, state, error)
            elif why:
                state = _start(change, state, draft if isinstance(draft, Session) else None, why)
            change.save(state)
        if why and schedule.command:
            self._commands[schedule.id] = self._tasks.create_task(self._run_command(schedule))

    async def _draft(self, schedule: Schedule, state: ScheduleState) -> Session | PinardError:
        by = state.requested_by or f"the schedule {schedule.name}"
        options = SpawnOptions(by, _ORIGIN, schedule.agent, schedule.model, schedule.parcelle)
        try:
            session = await drafts.draft(self._daemon, schedule.project, schedule.task, options)
        except PinardError as error:
            return error
        return session.but(schedule=schedule.id)

    async def _run_command(self, schedule: Schedule) -> None:
        config = self._daemon.config
        command = ShellCommand(
            name=schedule.id,
            line=schedule.command,
            settings=config.vignes.get(schedule.project, config),
            timeout_seconds=schedule.timeout_seconds,
        )
        try:
            ran = await self._daemon.host.run_command(command)
        except PinardError as error:
            self._command_over(schedule.id, f"Its command could not start. {error}")
        else:
            error_text = f"Its command ended with status {ran.code}." if ran.code else ""
            self._command_over(schedule.id, error_text, ran.output)

    async def _abandon_command(self, id: str) -> None:
        """Stop a command that a crash cut off. It may be half done, so only a person runs it again."""
        error = "Pinard stopped while its command was running. The command was not run again."
        try:
            await self._daemon.host.stop_command(id)
        except PinardError as trouble:
            error += f" {trouble}"
        self._command_over(id, error)

    def _command_over(self, id: str, error: str, output: str = "") -> None:
        del self._commands[id]
        redact = self._daemon.redact
        with self._store.change() as change:
            state = self._state(id).but(command_running=False)
            if error:
                change.save(schedule_runs.failed(change, state, redact(error), redact(output)))
            else:
                change.save(schedule_runs.completed(change, state, redact(output)))


def _claim(change: Change, schedule: Schedule, state: ScheduleState) -> tuple[ScheduleState, str]:
    """Settles what is due. The text says why a run starts now, and is empty if none does."""
    if state.removed:
        return state, ""
    if freeze_on(change.live(Freeze), schedule.project):
        return deferred(schedule, state, change.now), ""
    if state.deferred and not state.command_running:
        state = state.but(deferred=False)
        if state.enabled:
            return settle(schedule, state, change.now), "This run waited for a freeze to end."
    if owed := due(schedule, state, change.now):
        state = settle(schedule, state, change.now)
    # A person may run an agent beside its predecessor, as each has a workspace. Commands share one folder.
    if state.requested_by and not state.command_running:
        return state.but(requested_by=""), f"{state.requested_by} asked for this run."
    if not owed:
        return state, ""
    slot = f"The run of {when(local(schedule, owed.slot))}"
    if owed.too_late:
        reason = f"{slot} was missed by more than backfill_hours, which is {schedule.backfill_hours:g}."
    elif state.command_running:
        reason = f"{slot} was skipped, as the command is still running."
    elif working := [session.id for session in _runs(change, state) if at_work(session)]:
        reason = f"{slot} was skipped, as {working[0]} is still working."
    else:
        return state, f"{slot}."
    return schedule_runs.skipped(change, state, reason), ""


def _start(change: Change, state: ScheduleState, session: Session | None, why: str) -> ScheduleState:
    change.audit("pinard", "daemon", "schedule_run", session.id if session else state.id, why)
    if not session:
        return state.but(last_run=change.now, command_running=True)
    runs = _runs(change, state)
    for earlier in runs:
        # Or an agent that cannot start would leave a workspace behind at every slot.
        if earlier.state is State.STUCK and not (earlier.last_turn or at_work(earlier)):
            sessions.end(change, earlier, "killed")
    drafts.start(change, session)
    state = schedule_runs.spawned(change, state, session, why)
    awaited = tuple(run.id for run in runs if run.id in state.awaited)
    return state.but(last_run=change.now, awaited=(*awaited, session.id))


def _runs(change: Change, state: ScheduleState) -> list[Session]:
    return [session for session in change.live(Session).values() if session.schedule == state.id]


DUTY = Duty(
    together(lambda daemon: Scheduler(daemon).run_forever(), schedule_runs.follow_forever),
    verbs={"schedule": change_schedule},
    effects={SKIPPED.name: run_now, FAILED.name: run_now},
)
