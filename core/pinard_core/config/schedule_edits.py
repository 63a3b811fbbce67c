"""Adding, pausing, resuming and removing a schedule in schedules.yaml."""

from typing import Any

from pinard_core.config.document import Document
from pinard_core.config.editing import edit
from pinard_core.config.schedules import check_zone, file_of, load_with_warnings, parse
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.cron import check_cron
from pinard_core.model.errors import UsageError
from pinard_core.model.names import check_name, pick
from pinard_core.model.schedule_commands import ChangeSchedule
from pinard_core.model.schedules import Schedule, named


def carry_out(vignoble: Vignoble, config: Config, command: ChangeSchedule) -> Schedule:
    """The schedule as the command leaves it, or as it was when removed. This blocks."""
    found: list[Schedule] = []

    def change(top: Any) -> None:
        # Read here, under the editor's lock, so that the schedule is still at its place in the list.
        loaded = load_with_warnings(vignoble, config)
        if command.action == "add":
            _add(top, _entry(command, config, loaded.schedules))
            return
        found.append(schedule := named(command.name, loaded.schedules))
        place = loaded.keys[schedule.id][-1]
        if command.action == "remove":
            del top["schedules"][place]
        else:
            top["schedules"][place]["enabled"] = command.action == "resume"

    def check(document: Document) -> None:
        schedules = parse(document, config).schedules
        if command.action != "remove":
            found.append(named(command.name, schedules))

    edit(vignoble, file_of(vignoble), change, check)
    return found[-1]


def _entry(command: ChangeSchedule, config: Config, schedules: dict[str, Schedule]) -> dict[str, object]:
    """Checked here, so that a mistake is not reported at a line that was never written."""
    if check_name("schedule", command.name).lower() in map(str.lower, schedules):
        raise UsageError(f"There is a schedule '{command.name}' already. Remove it, or choose another name.")
    if not command.prompt.strip():
        raise UsageError("The prompt is missing: what should the agent do?")
    entry = {
        "name": command.name,
        "project": pick("project", command.project, config.vignes),
        "cron": check_cron(command.cron),
        "timezone": command.timezone and check_zone(command.timezone),
        "prompt": command.prompt,
        "agent": command.agent,
        "parcelle": command.parcelle and check_name("parcelle", command.parcelle),
        "once": command.once,
        # The Go tool, which may read this file too, takes a missing key for off.
        "enabled": True,
    }
    return {key: value for key, value in entry.items() if value}


def _add(top: Any, entry: dict[str, object]) -> None:
    if not (schedules := top.get("schedules")):
        top["schedules"] = [entry]
    elif isinstance(schedules, dict):
        name = entry.pop("name")
        schedules[name] = entry
    else:
        schedules.append(entry)
