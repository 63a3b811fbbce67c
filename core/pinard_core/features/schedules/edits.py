"""Adding, pausing, resuming and removing a schedule in schedules.yaml."""

from typing import Any

from pinard_core.config.cron import check_cron, check_zone
from pinard_core.config.document import Document
from pinard_core.config.schedule import Schedule
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.editing import edit
from pinard_core.config_files.schedules import file_of, load, parse
from pinard_core.features.schedules.model import ChangeSchedule, named
from pinard_core.model.errors import UsageError
from pinard_core.model.names import check_name, pick


def carry_out(vignoble: Vignoble, config: Config, command: ChangeSchedule) -> Schedule:
    """Edit the file, blocking. Returns the schedule as that leaves it, or as it was when removed."""
    before: dict[str, Schedule] = {}
    after: dict[str, Schedule] = {}

    def change(top: Any) -> None:
        # Read here, under the editor's lock, so that the schedule is still at its place in the file.
        before.update(load(vignoble, config))
        if command.action == "add":
            _add(top, _entry(command, config, before))
            return
        entries, index = top.get("schedules"), list(before).index(named(command.name, before).id)
        # By position, as the editor reads a name such as 2027 as a number.
        place = list(entries)[index] if isinstance(entries, dict) else index
        if command.action == "remove":
            del entries[place]
        else:
            entries[place]["enabled"] = command.action == "resume"

    def subject() -> Schedule:
        return named(command.name, before if command.action == "remove" else after)

    def check(document: Document) -> None:
        after.update(parse(document, config).schedules)
        if others := [old.name for id, old in before.items() if id != subject().id and after.get(id) != old]:
            raise UsageError(
                f"That would change '{others[0]}' too, which shares settings through a YAML alias (*name). "
                f"Edit {document.path} yourself."
            )

    edit(vignoble, file_of(vignoble), change, check)
    return subject()


def _entry(command: ChangeSchedule, config: Config, schedules: dict[str, Schedule]) -> dict[str, object]:
    """A new entry, checked here so that no mistake is reported at a line that was never written."""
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
        "model": command.model,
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
