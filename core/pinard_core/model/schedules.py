"""Schedules, and what the daemon remembers of them."""

from typing import ClassVar

from pinard_core.model.record import Stored


class ScheduleState(Stored):
    table: ClassVar[str] = "schedules"
    public: ClassVar[bool] = True
