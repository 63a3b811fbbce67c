"""News for a whole vignoble, and which happenings are news for a notifier."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from pinard_core.model.asks import KINDS
from pinard_core.model.record import Record, utc_now

Priority = Literal["urgent", "action", "warning", "info"]

TITLE_CHARACTERS = 200
TEXT_CHARACTERS = 2000

# What has no row is not news. A kind of ask calls for action, unless a later row says otherwise.
NEWS: dict[str, Priority] = {
    **dict.fromkeys(KINDS, "action"),
    "circuit_breaker": "urgent",
    "escalation": "urgent",
    "held_feedback": "urgent",
    "host_lost": "urgent",
    "session_lost": "urgent",
    "setup_failed": "urgent",
    "session_failed": "urgent",
    "main_pipeline_failed": "urgent",
    "tag_pipeline_failed": "urgent",
    "session_warning": "warning",
    "turn_failed": "warning",
    "pipeline_failed": "warning",
    "merge_conflict": "warning",
    "schedule_failed": "warning",
    "schedule_skipped": "warning",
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
    "schedule_spawned": "info",
    "schedule_completed": "info",
    # Its sender may choose another.
    "notification": "info",
}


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
    reminder: Literal["", "repeated", "escalated"] = ""
