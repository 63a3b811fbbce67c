"""A worker's events: journalled first, then published in order whenever the bus is there."""

import asyncio
import contextlib
import json
import logging
from functools import partial
from typing import Any

from pinard_core.bus.client import Bus
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.events import AgentNotice, TurnEvent, WorkerEvent
from pinard_core.model.limits import KB
from pinard_core.model.sessions import Session
from pinard_core.model.text import Redactor
from pinard_core.system.service import retry_forever
from pinard_core.worker.session.journal import Journal, Unpublished

log = logging.getLogger(__name__)

_NO_ROOM = "The disk of this session's worker is full. Its messages and answers wait until there is room."
_WORDS = ("text", "excerpt", "error", "summary", "deed", "detail", "question", "response")
# Of the bus's 1 MB, what an event's long texts may take together.
_TEXT_BYTES = 950 * KB
# JSON spends that much on a control character.
_MOST_BYTES_A_CHARACTER = 6


def fitted(text: str, beside: str = "") -> str:
    """The text, whole if it fits in one event beside that other text. Otherwise it says how much is cut."""
    room = _TEXT_BYTES - _bytes_in_json(beside)
    if _bytes_in_json(text) <= room:
        return text
    kept = room // _MOST_BYTES_A_CHARACTER
    return f"{text[:kept]}\n… and {len(text) - kept:,} more characters, which are not shown"


def _bytes_in_json(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode())


class Outbox:
    def __init__(self, bus: Bus, session: Session, journal: Journal, redact: Redactor) -> None:
        self._bus = bus
        self._session = session
        self._journal = journal
        self._redact = redact
        self._filled = asyncio.Event()
        self.drained = asyncio.Event()

    def emit(self, *events: WorkerEvent, **changes: Any) -> None:
        """Save the events and the journal's changes in one write."""
        journal = self._journal
        # The events that end a turn also let go of its message.
        message = changes.get("in_hand") or journal.memory.in_hand
        journal.change(**changes)
        for event in events:
            if message and isinstance(event, TurnEvent):
                event = event.but(origin=message.origin)
            seq = max(journal.memory.seq, self._session.last_event) + 1
            journal.change(seq=seq, unpublished=(*journal.memory.unpublished, self._stamped(event, seq)))
        journal.save()
        self.drained.clear()
        self._filled.set()

    def _stamped(self, event: WorkerEvent, seq: int) -> Unpublished:
        session = self._session
        event = event.but(
            id=f"{session.id}:{session.launch}:{seq}",
            seq=seq,
            launch=session.launch,
            project=session.vigne,
            go_project=session.vigne,
            conversation=self._journal.memory.conversation,
            cwd=session.workspace,
            **{name: self._redact(value) for name, value in event if name in _WORDS},
        )
        return Unpublished(type=event.type, id=event.id, payload=event.model_dump_json())

    async def publish(self) -> None:
        journal = self._journal
        while True:
            self._filled.clear()
            while journal.behind or journal.memory.unpublished:
                if journal.behind:
                    await self._wait_for_room()
                    continue
                await self._send(journal.memory.unpublished[0])
                # Not worth a write of its own: after a crash it is sent again, under the same id.
                journal.change(unpublished=journal.memory.unpublished[1:])
            self.drained.set()
            await self._filled.wait()

    async def _wait_for_room(self) -> None:
        """Say that the disk is full, and wait. Only this skips the journal: a crash can take back nothing."""
        log.warning(_NO_ROOM)
        session = self._session
        id = f"{session.id}:{session.launch}:{self._journal.memory.seq}:room"
        notice = AgentNotice(id=id, launch=session.launch, text=_NO_ROOM)
        with contextlib.suppress(PinardError):
            await self._bus.emit(session.address, notice)
        await self._journal.saved()

    async def _send(self, event: Unpublished) -> None:
        subject = self._bus.subjects.agent(self._session.address, f"events.{event.type}")
        try:
            await retry_forever(
                partial(self._bus.connection.store, subject, event.payload.encode(), event.id)
            )
        except Refused as error:
            log.error("Dropped the event %s, which would hold up all the others: %s", event.type, error)
