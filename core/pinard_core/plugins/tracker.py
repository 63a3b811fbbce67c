"""The `tracker` slot: where issues live. A plugin is built from the same context as an SCM's."""

from collections.abc import Sequence
from typing import Protocol

from pinard_core.model.issues import Issue, IssueHistory


class Tracker(Protocol):
    """Errors are as an SCM's."""

    async def account(self) -> str:
        """The user that Pinard acts as."""

    def number_in(self, url: str) -> int | None:
        """The issue's number, if that is the address of one of this project's issues."""

    async def assigned(self) -> list[Issue]:
        """Every open issue that is assigned to that user."""

    async def issue(self, number: int) -> Issue:
        """Raises UsageError if there is none."""

    async def history(self, number: int) -> IssueHistory: ...

    async def comment(self, number: int, text: str, key: str) -> None:
        """Once for each key. The text can run no command of the tracker's, and mention nobody."""

    async def relabel(self, number: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None: ...

    async def create(self, title: str, description: str, labels: Sequence[str], assignee: str) -> Issue: ...

    async def close(self) -> None:
        """The plugin is no longer needed."""
