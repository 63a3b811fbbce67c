"""Live progress, for the thread and the pane: batched, and with no secret let out in two halves."""

import asyncio
from collections.abc import Iterable
from string import ascii_letters, digits
from typing import Literal

from pinard_core.bus.client import Bus
from pinard_core.model.limits import EVENT_CHARACTERS
from pinard_core.model.messages import Output
from pinard_core.model.sessions import Session
from pinard_core.model.text import Redactor, headline, tail
from pinard_core.worker.session.pane import Pane

_BATCH_SECONDS = 0.1
_QUEUED_BATCHES = 100
_TOKEN_CHARACTERS = ascii_letters + digits + "_-"


def releasable(text: str, secrets: Iterable[str], *, flowing: bool) -> int:
    """How much of a growing text can be shown: not a word in progress, nor what may begin a secret."""
    end = len(text.rstrip(_TOKEN_CHARACTERS)) if flowing else len(text)
    for secret in secrets:
        for start in range(max(end - len(secret) + 1, 0), end):
            if secret.startswith(text[start : start + len(secret)]):
                end = start
                break
    return end


class Live:
    def __init__(self, bus: Bus, session: Session, pane: Pane, secrets: tuple[str, ...]) -> None:
        self.turn = ""
        self._bus = bus
        self._subject = bus.subjects.agent(session.address, "output")
        self._launch = session.launch
        self._pane = pane
        self._secrets = secrets
        self._redact = Redactor(secrets)
        self._pending = ""
        self._flowing = False
        self._timer: asyncio.TimerHandle | None = None
        self._batches: asyncio.Queue[Output] = asyncio.Queue(_QUEUED_BATCHES)

    def text(self, text: str) -> None:
        self._pending += text
        self._flowing = True
        self._timer = self._timer or asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._tick)

    def tool(self, title: str) -> None:
        self.flush()
        line = headline(self._redact(title), 200)
        self._pane.note(f"· {line}")
        self._queue("tool", line)

    def flush(self) -> None:
        self._release(len(self._pending))

    async def publish(self) -> None:
        while True:
            await self._bus.connection.announce(self._subject, (await self._batches.get()).encode())

    def _tick(self) -> None:
        self._release(releasable(self._pending, self._secrets, flowing=self._flowing))
        again = self._flowing and self._pending
        self._timer = asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._tick) if again else None
        self._flowing = False

    def _release(self, end: int) -> None:
        text, self._pending = self._redact(self._pending[:end]), self._pending[end:]
        if text:
            self._pane.stream(text)
            self._queue("text", tail(text, EVENT_CHARACTERS))

    def _queue(self, kind: Literal["text", "tool"], text: str) -> None:
        if not self._batches.full():
            self._batches.put_nowait(Output(kind=kind, text=text, turn=self.turn, launch=self._launch))
