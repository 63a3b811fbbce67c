"""News for a whole vignoble."""

from typing import Literal

from pydantic import Field

from pinard_core.model.record import Record, utc_now

Priority = Literal["urgent", "action", "warning", "info"]


class Notification(Record):
    message: str
    timestamp: str = Field(default_factory=lambda: utc_now().isoformat())
    priority: Priority = "info"
