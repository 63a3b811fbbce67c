"""The `tracker` slot: where issues live. A plugin is built from the same context as an SCM's."""

from collections.abc import Sequence
from typing import Protocol

from pinard_core.model.issues import Issue, IssueHistory, Stage


class Tracker(Protocol):
    """Errors are as an SCM's. The vigne's `repo` is its `tracker_project`, where it has one.

    Authors, assigners and editors are named as under `people`, by something that nobody else can take.
    """

    async def account(self) -> str:
        """The user that Pinard acts as, by the name that follows `@` in a mention."""

    def number_in(self, url: str) -> int | None:
        """The issue's number, if that is the address, or a key like ENG-12, of one of this project's."""

    async def assigned(self) -> list[Issue]:
        """Every open issue that is assigned to that user."""

    async def issue(self, number: int) -> Issue:
        """Raises UsageError if there is none."""

    async def history(self, number: int) -> IssueHistory: ...

    async def comment(self, number: int, text: str, key: str) -> None:
        """Once for each key. The text can run no command of the tracker's, and mention nobody."""

    async def relabel(self, number: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None: ...

    async def advance(self, number: int, stage: Stage) -> None:
        """Show how far the work is. `done` closes the issue; a stage that the tracker lacks does nothing.

        It is safe to repeat, and never reopens. It is called only for issues kept apart from the forge.
        """

    async def create(self, title: str, description: str, labels: Sequence[str], assignee: str) -> Issue: ...

    async def close(self) -> None:
        """The plugin is no longer needed."""
