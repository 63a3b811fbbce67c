"""The `terminal` slot: a window on this person's screen. A plugin is built from the Vignoble."""

from collections.abc import Sequence
from typing import Protocol


class Terminal(Protocol):
    """Opens a session's pane where this person can see it."""

    async def open(self, title: str, argv: Sequence[str]) -> None:
        """Show the pane of the session named `title` in a new tab or window, and return without waiting.

        `argv` shows it in a terminal, and each word reaches the program as it is. Raises PinardError, with
        the fix, if nothing was opened.
        """
