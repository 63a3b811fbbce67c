"""The worker's terminal: it shows the conversation, and takes typed lines."""

import asyncio
import contextlib
import os
from collections.abc import Callable

from pinard_core.bus.panes import HINT
from pinard_core.model.limits import KB
from pinard_core.model.text import Redactor, printable
from pinard_core.worker.mirror import Mirror


class Pane:
    def __init__(self, redact: Redactor) -> None:
        self._redact = redact
        self._mid_line = False
        self.mirror = Mirror()

    def stream(self, text: str) -> None:
        if text := printable(text):
            self._mid_line = not text.endswith("\n")
            self.mirror.add(text)
            # A closed terminal must not end the session.
            with contextlib.suppress(OSError):
                print(text, end="", flush=True)

    def note(self, text: str) -> None:
        self.stream(("\n" if self._mid_line else "") + self._redact(text) + "\n")

    def listen(self, on_line: Callable[[str], None]) -> None:
        loop = asyncio.get_running_loop()

        def read() -> None:
            # A terminal gives one line to each read.
            with contextlib.suppress(OSError):
                if line := os.read(0, 64 * KB).decode(errors="replace").strip():
                    on_line(line)
            if not os.isatty(0):
                loop.remove_reader(0)

        if os.isatty(0):
            self.note(HINT)
            loop.add_reader(0, read)
