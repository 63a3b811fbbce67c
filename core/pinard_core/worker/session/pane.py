"""The worker's terminal: it shows the conversation, takes typed lines, and is mirrored on the bus."""

import asyncio
import contextlib
import os
import secrets
from collections.abc import Callable
from typing import NoReturn

from pinard_core.bus.client import Bus, decode
from pinard_core.bus.connection import Msg
from pinard_core.bus.panes import HINT, QUIET_SECONDS, Place, Printed
from pinard_core.bus.turn_output import REQUEST, TurnOutput
from pinard_core.model.limits import KB
from pinard_core.model.sessions import Address
from pinard_core.model.text import Redactor, printable
from pinard_core.system.service import finishes, forever

_VIEWERS = 100


class Mirror:
    def __init__(self) -> None:
        self.turn_output = TurnOutput(turn="")
        self._recent = Printed(upto=Place(worker=secrets.token_hex(8)))
        self._more = asyncio.Event()

    def add(self, text: str) -> None:
        self._recent = self._recent.then(text)
        self._more.set()
        self._more = asyncio.Event()

    async def serve(self, bus: Bus, address: Address) -> NoReturn:
        # Not a task group: a viewer's trouble must not end the session.
        waiting: set[asyncio.Task[None]] = set()

        def take(request: Msg) -> None:
            if request.reply.startswith("_INBOX") and len(waiting) < _VIEWERS:
                waiting.add(task := asyncio.create_task(self._answer(bus, request)))
                task.add_done_callback(waiting.discard)

        async with bus.connection.listen(bus.subjects.agent(address, "pane"), take):
            await forever()

    async def _answer(self, bus: Bus, request: Msg) -> None:
        if request.data == REQUEST:
            await bus.connection.announce(request.reply, self.turn_output.encode())
            return
        place = decode(Place, request) or Place()
        if place == self._recent.upto:
            await finishes(self._more.wait(), QUIET_SECONDS)
        await bus.connection.announce(request.reply, self._recent.since(place).encode())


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
