"""The `tracker` slot: where issues live. A plugin is built from the same context as an SCM's."""

from collections.abc import Sequence
from typing import Protocol

from pinard_core.model.issues import Issue, IssueHistory, Stage


class Tracker(Protocol):
    """An issue tracker: it reads and writes one project's issues.

    Errors are as an SCM's. The vigne's `repo` is its `tracker_project`, where it has one.
    Authors, assigners and editors are named as under `people`, by something that nobody else can take.
    """

    async def account(self) -> str:
        """Return the user that Pinard acts as, by the name that follows `@` in a mention."""

    def number_in(self, url: str) -> int | None:
        """Return the number of this project's issue at that address or key, such as ENG-12, or None."""

    async def assigned(self) -> list[Issue]:
        """List every open issue that is assigned to that user."""

    async def issue(self, number: int) -> Issue:
        """Read the issue. Raises UsageError if there is none."""

    async def history(self, number: int) -> IssueHistory:
        """Read the issue's comments, and who has edited and assigned it."""

    async def comment(self, number: int, text: str, key: str) -> None:
        """Post a comment, once for each key. The text can run no command, and mention nobody."""

    async def relabel(self, number: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        """Add and remove labels, and leave the others."""

    async def advance(self, number: int, stage: Stage) -> None:
        """Show how far the work is. `done` closes the issue; a stage that the tracker lacks does nothing.

        It is safe to repeat, and never reopens. It is called only for issues kept apart from the forge.
        """

    async def create(self, title: str, description: str, labels: Sequence[str], assignee: str) -> Issue:
        """Create an issue, and return it."""

    async def close(self) -> None:
        """Release connections, as the plugin is no longer needed."""
