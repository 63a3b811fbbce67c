"""The `terminal` slot: a window on this person's screen. A plugin is built from the Vignoble."""

from collections.abc import Sequence
from typing import Protocol


class Terminal(Protocol):
    async def open(self, title: str, argv: Sequence[str]) -> None:
        """Run a program in a new tab or window, and return without waiting for its end.

        Each word reaches the program as it is. Raises PinardError, with the fix, if nothing was opened.
        """
