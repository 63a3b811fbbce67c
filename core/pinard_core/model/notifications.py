"""News for a whole vignoble, and which happenings are news for a notifier."""

from datetime import datetime
from functools import cache
from typing import Literal

from pydantic import Field

from pinard_core.model.asks import kinds
from pinard_core.model.cards import Priority
from pinard_core.model.record import Record, utc_now

TITLE_CHARACTERS = 200
TEXT_CHARACTERS = 2000

# The events that are news, besides asks.
_EVENTS: dict[str, Priority] = {
    "main_pipeline_failed": "urgent",
    "tag_pipeline_failed": "urgent",
    "session_warning": "warning",
    "turn_failed": "warning",
    "pipeline_failed": "warning",
    "merge_conflict": "warning",
    "turn_finished": "info",
    "mr_opened": "info",
    "review_comment": "info",
    "bot_comment": "info",
    "mr_merged": "info",
    "auto_merged": "info",
    "mr_closed": "info",
    "main_pipeline_passed": "info",
    "tag_pipeline_passed": "info",
    "issue_new": "info",
    "issue_comment": "info",
    "schedule_completed": "info",
    # Its sender may choose another.
    "notification": "info",
}


@cache
def priorities() -> dict[str, Priority]:
    """The priority of each event and kind of ask. What is not here is not news."""
    return {name: kind.priority for name, kind in kinds().items()} | _EVENTS


class Notification(Record):
    message: str
    timestamp: str = Field(default_factory=lambda: utc_now().isoformat())
    priority: Priority = "info"
    # For a conductor, if the message calls sessions by their titles.
    with_ids: str = ""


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
    reminder: Literal["", "repeated", "escalated"] = ""
