"""Live progress, for the thread and the pane: batched, and with no secret let out in two halves."""

import asyncio
from collections.abc import Iterable
from string import ascii_letters, digits
from typing import Literal

from pinard_core.bus.turn_output import TurnOutput
from pinard_core.model.limits import EVENT_CHARACTERS
from pinard_core.model.messages import Output
from pinard_core.model.text import first_few, headline, tail
from pinard_core.worker.session.context import Context

_BATCH_SECONDS = 0.1
_QUEUED_BATCHES = 100
_MOST_STEPS = 50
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
    def __init__(self, context: Context) -> None:
        self._context = context
        self._mirror = context.pane.mirror
        self._pending = ""
        self._flowing = False
        self._timer: asyncio.TimerHandle | None = None
        self._batches: asyncio.Queue[Output] = asyncio.Queue(_QUEUED_BATCHES)

    def begin(self, turn: str) -> None:
        self._mirror.turn_output = TurnOutput(turn=turn)

    def text(self, text: str) -> None:
        self._pending += text
        self._flowing = True
        self._timer = self._timer or asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._tick)

    def tool(self, title: str) -> None:
        self.flush()
        line = headline(self._context.redact(title), 200)
        self._context.pane.note(f"· {line}")
        self._queue("tool", line)

    def plan(self, steps: Iterable[str]) -> None:
        self.flush()
        lines = [headline(self._context.redact(step), 200) for step in steps]
        text = "\n".join(first_few(lines, _MOST_STEPS))
        self._context.pane.note(text)
        self._queue("plan", text)

    def flush(self) -> None:
        self._release(len(self._pending))

    async def publish(self) -> None:
        bus = self._context.bus
        subject = bus.subjects.agent(self._context.session.address, "output")
        while True:
            await bus.connection.announce(subject, (await self._batches.get()).encode())

    def _tick(self) -> None:
        self._release(releasable(self._pending, self._context.assignment.secrets, flowing=self._flowing))
        again = self._flowing and self._pending
        self._timer = asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._tick) if again else None
        self._flowing = False

    def _release(self, end: int) -> None:
        text, self._pending = self._context.redact(self._pending[:end]), self._pending[end:]
        if text:
            self._context.pane.stream(text)
            self._queue("text", tail(text, EVENT_CHARACTERS))

    def _queue(self, kind: Literal["text", "tool", "plan"], text: str) -> None:
        so_far = self._mirror.turn_output
        self._mirror.turn_output = so_far.then(output := Output(kind=kind, text=text))
        if not self._batches.full():
            self._batches.put_nowait(output.but(turn=so_far.turn, launch=self._context.session.launch))
