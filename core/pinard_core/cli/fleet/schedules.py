"""`pinard schedules` and `pinard schedule`."""

from datetime import datetime

from pinard_core.cli.call import Call, give
from pinard_core.client.output import remark, say, table
from pinard_core.client.records import open_store
from pinard_core.config.schedule import Schedule
from pinard_core.config_files.loader import load
from pinard_core.config_files.schedules import load_with_warnings
from pinard_core.features.importing import daemon as go_import
from pinard_core.features.schedules import edits
from pinard_core.features.schedules.model import (
    ChangeSchedule,
    ScheduleState,
    adopt,
    confirmation,
    upcoming,
    when,
)
from pinard_core.model.errors import UsageError
from pinard_core.model.record import utc_now
from pinard_core.model.text import clip
from pinard_core.store.records import Store
from pinard_core.supervisor import pids


async def schedules(call: Call) -> None:
    vignoble, after, count = call.vignoble, call.request.after, call.request.count
    start = _time(after) if after else utc_now()
    config = load(vignoble)
    loaded, store = load_with_warnings(vignoble, config), open_store(vignoble)
    awaiting_import = go_import.preview(vignoble, config, open_store).schedules
    for warning in loaded.warnings:
        remark(warning)
    entries, rows = [], [["NAME", "PROJECT", "CRON", "ZONE", "NEXT", "TASK"]]
    for found in loaded.schedules.values():
        state = _state(store, found, awaiting_import.get(found.id))
        runs = upcoming(found, state, start.replace(tzinfo=start.tzinfo or found.timetable.zone), count)
        entries.append(_entry(found, state, runs))
        first, *later = [when(run) for run in runs] or [state.status]
        rows.append([state.name, state.project, state.cron, state.timezone, first, state.title])
        rows += [["", "", "", "", run, ""] for run in later]
    call.show(entries, table(rows) if entries else "There are no schedules. See: pinard schedule --help")


async def schedule(call: Call) -> None:
    """With no daemon running, it edits the file itself."""
    vignoble, command = call.vignoble, ChangeSchedule.model_validate(dict(call.command()))
    if command.action == "run" or "daemon" in pids.running(vignoble):
        await give(call)
        return
    changed = edits.carry_out(vignoble, load(vignoble), command)
    say(confirmation(command.action, _state(open_store(vignoble), changed)))
    if command.action in ("add", "resume"):
        remark("Schedules run only while Pinard does. Start it with `pinard up`.")


def _state(store: Store, found: Schedule, awaiting_import: ScheduleState | None = None) -> ScheduleState:
    return adopt(found, store.get(ScheduleState, found.id) or awaiting_import, utc_now())


def _time(typed: str) -> datetime:
    try:
        time = datetime.fromisoformat(typed.strip())
    except ValueError:
        time = None
    # Near the ends of the calendar, a slot would fall outside it.
    if not time or not 1970 <= time.year <= 9000:
        raise UsageError(f"--after needs a time such as 2027-03-27T09:00:00+01:00, not '{clip(typed, 40)}'.")
    return time


def _entry(found: Schedule, state: ScheduleState, runs: list[datetime]) -> dict[str, object]:
    """Programs rely on these keys: add to them, and never change one."""
    return {
        "name": found.name,
        "next": [run.isoformat() for run in runs],
        "project": found.project,
        "cron": state.cron,
        "timezone": state.timezone,
        "prompt": found.prompt,
        "command": found.command,
        "enabled": state.enabled,
        "once": found.once,
        "status": state.status,
        "last_run": state.last_run and state.last_run.isoformat(),
    }
