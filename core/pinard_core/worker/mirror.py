"""Keeps the pane's recent output, and gives it to whoever asks on the bus: see `bus/panes.py`."""

import asyncio
import contextlib
import secrets
from typing import NoReturn

from nats.aio.msg import Msg

from pinard_core.bus.client import Bus, decode
from pinard_core.bus.panes import QUIET_SECONDS, Place, Printed
from pinard_core.model.sessions import Address

_VIEWERS = 100


class Mirror:
    def __init__(self) -> None:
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
            while True:
                await asyncio.Future()

    async def _answer(self, bus: Bus, request: Msg) -> None:
        place = decode(Place, request) or Place()
        if place == self._recent.upto:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(QUIET_SECONDS):
                    await self._more.wait()
        await bus.connection.announce(request.reply, self._recent.since(place).encode())
