"""What becomes of a schedule's runs, and what admins and the Run now button do to a schedule."""

import asyncio

from pinard_core.bus import sign_in
from pinard_core.config_files import schedules
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.schedules.asks import FAILED, SKIPPED, SPAWNED, Run
from pinard_core.features.schedules.model import (
    ChangeSchedule,
    Outcome,
    PastRun,
    ScheduleEvent,
    ScheduleState,
    adopt,
    already_requested,
    changed_nothing,
    confirmation,
    named,
    with_run,
)
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.asks import Ask, Decision, Kind
from pinard_core.model.cards import Part
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused
from pinard_core.model.lifecycle import at_work
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session, State
from pinard_core.model.text import tail
from pinard_core.store.change import Change

_OUTPUT_CHARACTERS = 2000


# Each of the next four reports a run, and returns the state that lists it, for the caller to save.


def spawned(change: Change, state: ScheduleState, session: Session, why: str) -> ScheduleState:
    _publish(change, state, "spawned", session=session.id)
    _ask(change, state, SPAWNED, f"started {session.id}", why, session)
    return with_run(state, PastRun(at=change.now, outcome="started", session=session.id))


def skipped(change: Change, state: ScheduleState, reason: str) -> ScheduleState:
    _publish(change, state, "skipped", reason=reason)
    _ask(change, state, SKIPPED, "skipped a run", reason)
    return with_run(state, PastRun(at=change.now, outcome="skipped", reason=reason))


def failed(
    change: Change, state: ScheduleState, error: str, output: str = "", session: str = ""
) -> ScheduleState:
    _publish(change, state, "failed", error=error)
    _ask(change, state, FAILED, "failed", error, output=output)
    return with_run(state, PastRun(at=change.now, outcome="failed", session=session, reason=error))


def completed(change: Change, state: ScheduleState, output: str) -> ScheduleState:
    """Report a command's success. As with cron, one that prints nothing disturbs nobody."""
    _publish(change, state, "completed")
    if output.strip():
        _ask(change, state, SPAWNED, "ran its command", "It succeeded.", output=output)
    return with_run(state, PastRun(at=change.now, outcome="finished"))


def close_asks(change: Change, schedule: str, outcome: str, kind: Kind | None = None) -> None:
    for ask in change.live(Ask).values():
        if ask.policy.details is Run and Run.of(ask).schedule == schedule and kind in (None, ask.policy):
            change.save(ask.but(outcome=outcome))


def _publish(change: Change, state: ScheduleState, status: str, **fields: str) -> None:
    event = ScheduleEvent(project=state.project, schedule=state.name, timestamp=change.now, **fields)
    change.publish(change.subjects.schedule(state.id, status), event)


def _ask(
    change: Change,
    state: ScheduleState,
    kind: Kind,
    what: str,
    text: str,
    session: Session | None = None,
    output: str = "",
) -> None:
    parts = [Part(text=text)]
    if output := output.strip():
        parts.append(Part(style="code", text=tail(output, _OUTPUT_CHARACTERS)))
    close_asks(change, state.id, "Outdated: there is a newer run.", kind)
    title = f"The schedule {state.name} {what}"
    open_ask(change, session, kind, title, tuple(parts), Run(schedule=state.id, vigne=state.project))


def _look(daemon: Daemon, change: Change) -> None:
    for session in change.live(Session).values():
        if session.schedule:
            _follow(change, session)
    # One that is killed before it starts can end between two looks.
    for id in [id for state in change.live(ScheduleState).values() for id in state.awaited]:
        if (gone := change.get(Session, id)) and gone.ended:
            _follow(change, gone)


follow_forever = reconcile(_look, lambda record: isinstance(record, Session) and record.schedule)


def _follow(change: Change, session: Session) -> None:
    """Judge a run when it first comes to rest. If someone restores or steers it later, it is theirs."""
    state = change.get(ScheduleState, session.schedule)
    if not state or session.id not in state.awaited or at_work(session):
        return
    outcome: Outcome = "finished" if session.last_turn == "finished" else "stopped"
    state = with_run(state, PastRun(at=change.now, outcome=outcome, session=session.id))
    if session.ending or session.ended:
        pass
    elif session.holds and session.last_turn != "finished":
        # A turn that a freeze or an outage cut short goes on later.
        return
    elif session.state is State.STUCK:
        state = failed(change, state, f"{session.id}: {session.detail}", session=session.id)
    elif session.last_turn == "failed":
        error = f"The agent's turn failed. The thread of {session.id} has the cause."
        state = failed(change, state, error, session=session.id)
    elif not session.last_turn:
        return
    elif session.last_turn == "finished" and changed_nothing(session):
        sessions.end(change, session, "finished")
    change.save(state.but(awaited=tuple(id for id in state.awaited if id != session.id)))


async def change_schedule(daemon: Daemon, change: Change, command: ChangeSchedule, actor: Actor) -> Result:
    if command.action == "run":
        schedule = named(command.name, schedules.load(daemon.vignoble, daemon.config))
    else:
        from pinard_core.features.schedules.edits import carry_out

        schedule = await asyncio.to_thread(carry_out, daemon.vignoble, daemon.config, command)
    state = adopt(schedule, change.get(ScheduleState, schedule.id), change.now)
    if command.action == "run":
        # Only a click repeats by accident. Whoever types it again means it.
        if actor.speaker.surface == sign_in.SURFACE and already_requested(state, change.now):
            return Result(text=f"A run of {state.name} was already asked for, so no other is started.")
        state = state.but(requested_by=actor.name, requested_at=change.now)
    elif command.action == "remove":
        state = state.but(removed=True, spent=False, kept_off=False, requested_by="")
        close_asks(change, state.id, "No longer needed: the schedule was removed.")
    change.save(state)
    return Result(text=confirmation(command.action, state))


def run_now(change: Change, ask: Ask, decision: Decision) -> None:
    if decision.option != "run":
        return
    if not (state := change.live(ScheduleState).get(id := Run.of(ask).schedule)):
        raise Refused(f"{schedules.SCHEDULES_FILE} no longer has '{id}'.")
    change.save(state.but(requested_by=decision.by, requested_at=change.now))
