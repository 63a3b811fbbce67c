"""The next message that deserves a turn, from the bus or from the pane."""

import asyncio
import secrets
from typing import NamedTuple

from pinard_core.bus.client import Bus, decode, place_of
from pinard_core.bus.connection import Msg
from pinard_core.model.errors import Refused
from pinard_core.model.events import AgentNotice, Receipt
from pinard_core.model.limits import QUEUED_MESSAGES
from pinard_core.model.messages import InboxMessage, Rewording
from pinard_core.model.sessions import Address, Origin
from pinard_core.system.service import first, retry_forever
from pinard_core.worker.session import prompts
from pinard_core.worker.session.journal import Journal
from pinard_core.worker.session.outbox import Outbox
from pinard_core.worker.turns import Turns

_TIMED_OUT = "permission_timed_out"
_LOOK_SECONDS = 1


class Arrival(NamedTuple):
    # None for junk, and when a hold begins or ends.
    message: InboxMessage | None
    # None for what was typed.
    envelope: Msg | None = None


class Inbox:
    def __init__(self, bus: Bus, address: Address, journal: Journal, outbox: Outbox, turns: Turns) -> None:
        self.online = asyncio.Event()
        self._connection = bus.connection
        self._consumer = bus.subjects.inbox(address)
        self._journal = journal
        self._outbox = outbox
        self._turns = turns
        self._typed = asyncio.Event()
        # None until the worker has read all that the daemon said while it was starting.
        self._held: bool | None = None
        self._held_changed = asyncio.Event()

    def set_held(self, held: bool) -> None:
        if held != self._held:
            self._held = held
            self._held_changed.set()

    @property
    def withholds_typed(self) -> bool:
        return bool(self._held and self._journal.memory.typed)

    def type(self, text: str) -> None:
        if len(self._journal.memory.typed) >= QUEUED_MESSAGES:
            raise Refused(f"{QUEUED_MESSAGES} messages are waiting, which is the limit.")
        id = f"pane:{secrets.token_hex(8)}"
        self._keep(InboxMessage(id=id, message=text, sender="pane", origin=Origin(surface="pane")))

    def explain_time_out(self, request: str) -> None:
        """Queue word of a time-out. Not twice in a row, or an agent that asks again would never rest."""
        memory = self._journal.memory
        if not any(message and message.type == _TIMED_OUT for message in (memory.in_hand, *memory.typed)):
            origin = memory.in_hand.origin if memory.in_hand else None
            message = InboxMessage(id=f"timed-out:{request}", message=prompts.TIMED_OUT, type=_TIMED_OUT)
            self._keep(message.but(origin=origin.but(message="") if origin else None))

    def reword(self, rewording: Rewording) -> None:
        memory = self._journal.memory
        if not memory.has_taken(rewording.id):
            self._journal.memory = memory.after_rewording(rewording)
            late = memory.has_taken(rewording.message)
            self._outbox.emit(AgentNotice(text=rewording.too_late if late else rewording.made))

    def _keep(self, message: InboxMessage) -> None:
        self._outbox.emit(typed=(*self._journal.memory.typed, message))
        self._typed.set()

    async def next(self) -> Arrival:
        """Wait for a message, without taking it. A hold or a release comes as an empty arrival."""
        self._held_changed.clear()
        sources = (self._from_bus(), self._from_pane()) if self._held is False else ()
        return await first(self._hold_changes(), *sources)

    async def is_empty(self) -> bool:
        """Whether there is nothing to take, as there never is while the session is held."""
        await self.online.wait()
        if self._held is not False:
            return bool(self._held)
        backlog = await retry_forever(lambda: self._connection.backlog(self._consumer))
        return not (backlog or self._journal.memory.typed)

    async def has_more(self) -> bool:
        """Whether a message is known to be next. The end of a turn does not wait for a bus that is away."""
        if self._held is not False or not self._connection.connected:
            return False
        return not await first(self.is_empty(), asyncio.sleep(_LOOK_SECONDS, True))

    async def take(self, arrival: Arrival) -> bool:
        """Journal it, and only then let the bus forget it. True if its turn has begun."""
        message, begun = arrival.message, False
        if message and not self._journal.memory.has_taken(message.id):
            prepared = await self._prepare(message)
            self._journal.memory = self._journal.memory.after_taking(message)
            if prepared:
                begun = True
                self._turns.begin(prepared)
            else:
                self._outbox.emit(Receipt(message=message.id, status="dropped", origin=message.origin))
        await self._journal.saved()
        if arrival.envelope:
            await self._connection.acknowledge(arrival.envelope)
        return begun

    async def _prepare(self, message: InboxMessage) -> InboxMessage | None:
        while wanted := self._journal.memory.as_reworded(message):
            prepared = await self._turns.prepare(wanted)
            # Its sender may have changed it meanwhile, and been told that this was in time.
            if wanted == self._journal.memory.as_reworded(message):
                return prepared
        return None

    async def _hold_changes(self) -> Arrival:
        await self._held_changed.wait()
        return Arrival(None)

    async def _from_bus(self) -> Arrival:
        await self.online.wait()
        envelope = await self._connection.next(self._consumer)
        message = decode(InboxMessage, envelope)
        if message and not message.id:
            message = message.but(id=f"inbox:{place_of(envelope)}")
        return Arrival(message, envelope)

    async def _from_pane(self) -> Arrival:
        while not self._journal.memory.typed:
            self._typed.clear()
            await self._typed.wait()
        return Arrival(self._journal.memory.typed[0])
