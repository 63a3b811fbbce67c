"""A schedule, as schedules.yaml gives it."""

from dataclasses import dataclass
from typing import Literal

from pinard_core.config.cron import Timetable
from pinard_core.model.names import slug

MOST_SCHEDULES = 200


@dataclass(frozen=True)
class Schedule:
    name: str
    timetable: Timetable
    # The file names no time zone.
    machine_zone: bool = False
    project: str = ""
    prompt: str = ""
    command: str = ""
    # None if the file does not say.
    enabled: bool | None = None
    once: bool = False
    agent: str = ""
    model: str = ""
    parcelle: str = ""
    backfill_hours: float = 24
    timeout_seconds: float = 1800

    @property
    def id(self) -> str:
        """The Go tool allows any name, and not every name can enter a subject."""
        return slug(self.name)

    @property
    def task(self) -> str:
        return self.prompt or f"Carry out the scheduled task '{self.name}'."


Action = Literal["add", "pause", "resume", "run", "remove"]
