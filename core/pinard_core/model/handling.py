"""What people have done about an ask short of deciding it: put it off, or handed it to someone."""

from datetime import UTC, datetime

from pinard_core.model.record import Record


class Handling(Record):
    assignee: str = ""
    assigned_by: str = ""
    # The daemon clears it when the time comes, so that no surface needs a clock.
    snoozed_until: datetime | None = None
    snoozed_by: str = ""
    # When it was handed over or came back. Reminders and the time-out count from here.
    since: datetime | None = None

    @property
    def note(self) -> str:
        """For a card's footer."""
        until = self.snoozed_until and f"{self.snoozed_until.astimezone(UTC):%a %H:%M} UTC"
        snoozed = f"Snoozed by {self.snoozed_by} until {until}" if until else ""
        return " · ".join(filter(None, (self.assignee and f"Handed to {self.assignee}", snoozed)))
