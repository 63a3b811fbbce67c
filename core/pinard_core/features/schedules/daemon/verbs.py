"""What admins, and the Run now button, do to schedules."""

import asyncio

from pinard_core.config_files import schedules
from pinard_core.daemon.context import Daemon
from pinard_core.features.schedules.asks import Run
from pinard_core.features.schedules.daemon.runs import close_asks
from pinard_core.features.schedules.model import ChangeSchedule, ScheduleState, adopt, confirmation, named
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused
from pinard_core.model.roles import Actor
from pinard_core.store.change import Change


async def change_schedule(daemon: Daemon, change: Change, command: ChangeSchedule, actor: Actor) -> Result:
    if command.action == "run":
        schedule = named(command.name, schedules.load(daemon.vignoble, daemon.config))
    else:
        from pinard_core.features.schedules.edits import carry_out

        schedule = await asyncio.to_thread(carry_out, daemon.vignoble, daemon.config, command)
    state = adopt(schedule, change.get(ScheduleState, schedule.id), change.now)
    if command.action == "run":
        state = state.but(requested_by=actor.name)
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
    change.save(state.but(requested_by=decision.by))
