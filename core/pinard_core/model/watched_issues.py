"""What the daemon remembers of issues."""

from typing import ClassVar

from pinard_core.model.record import Stored


class WatchedIssue(Stored):
    table: ClassVar[str] = "issues"
