"""News for a whole vignoble."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from pinard_core.model.record import Record, utc_now

Priority = Literal["urgent", "action", "warning", "info"]


class Notification(Record):
    message: str
    timestamp: str = Field(default_factory=lambda: utc_now().isoformat())
    priority: Priority = "info"


class Alert(Record):
    """One piece of news, as a notifier is given it. Its texts are plain, bounded and free of secrets."""

    # The same for every target and every attempt.
    id: str
    event: str
    priority: Priority
    at: datetime
    title: str
    text: str = ""
    vignoble: str = ""
    vigne: str = ""
    session: str = ""
    url: str = ""
    # If it is about an ask: that ask's id, and the people who are called.
    ask: str = ""
    people: tuple[str, ...] = ()
