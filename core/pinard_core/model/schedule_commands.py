"""What an admin may do to a schedule, and what they are told."""

from pinard_core.config.schedule import Action
from pinard_core.model.commands import Command
from pinard_core.model.roles import Role
from pinard_core.model.schedules import ScheduleState, outlook
from pinard_core.model.text import headline


class ChangeSchedule(Command):
    verb = "schedule"
    role = Role.ADMIN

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
