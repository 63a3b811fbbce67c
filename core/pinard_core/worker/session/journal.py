"""What a worker must remember for its successor, in one file that is written through."""

import asyncio
from pathlib import Path
from textwrap import indent
from typing import Any, Literal

from pinard_core.model.errors import PinardError
from pinard_core.model.messages import COMPACT, PUSH, InboxMessage, Rewording
from pinard_core.model.names import digest
from pinard_core.model.record import Record
from pinard_core.model.sessions import Usage
from pinard_core.system import disk_space
from pinard_core.system.files import read_saved, write_through

# Ten times what an inbox can hold.
_REMEMBERED = 2000


class Unpublished(Record):
    """An event as it will be sent, so that any release can send it."""

    type: str
    id: str
    payload: str


class Memory(Record):
    format: Literal[1] = 1
    conversation: str = ""
    # Whose conversation that is.
    agent: str = ""
    # That conversation's running totals, as far as its turns have reported them.
    counted: Usage = Usage()
    # Digests of the newest messages' ids.
    taken: tuple[str, ...] = ()
    # Taken from the inbox, and its turn has not ended.
    in_hand: InboxMessage | None = None
    # Its turn failed on a full context, and no later one has finished. Compacting takes it up.
    overflowed: InboxMessage | None = None
    # Typed in the pane or written by the worker, and waiting for the turn to end.
    typed: tuple[InboxMessage, ...] = ()
    # The newest commit that the forge has been given.
    head: str = ""
    # The commits that someone else pushed to the branch, each as `pushed.identities` gives it.
    others: tuple[str, ...] = ()
    # Commits that a person has let go: to be pushed with what seems a secret, or removed from the branch.
    cleared: tuple[str, ...] = ()
    # By the id of a message that is still in the inbox: its new text, or None if it was withdrawn.
    reworded: dict[str, str | None] = {}
    # What the agent is to be told in front of its next message.
    news: tuple[str, ...] = ()
    seq: int = 0
    unpublished: tuple[Unpublished, ...] = ()

    def has_taken(self, id: str) -> bool:
        return digest(id, 16) in self.taken

    def after_rewording(self, rewording: Rewording) -> "Memory":
        waits = {} if self.has_taken(rewording.message) else {rewording.message: rewording.text}
        return self.but(taken=self._taking(rewording.id), reworded=self.reworded | waits)

    def as_reworded(self, message: InboxMessage) -> InboxMessage | None:
        text = self.reworded.get(message.id, message.message)
        return None if text is None else message.but(message=text)

    def _taking(self, id: str) -> tuple[str, ...]:
        return (*self.taken, digest(id, 16))[-_REMEMBERED:]

    def after_handover(self, handover: InboxMessage) -> "Memory":
        """A turn that was cut short goes on under the handover, which may well overrule it."""
        if not (self.in_hand and handover.message) or self.in_hand.type in ("commit", PUSH, COMPACT):
            return self
        cut = indent(self.in_hand.message, "> ")
        text = f"{handover.message}\n\nThe handoff cut short the work on this message:\n{cut}"
        return self.after_taking(handover).but(in_hand=self.in_hand.but(message=text))

    def after_taking(self, message: InboxMessage) -> "Memory":
        return self.but(
            taken=self._taking(message.id),
            reworded={id: text for id, text in self.reworded.items() if id != message.id},
            typed=tuple(waiting for waiting in self.typed if waiting.id != message.id),
        )


class Journal:
    """The file. Changes are made to `memory`, and reach the disk together at the next `save`."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "journal.json"
        self.memory = Memory()
        self._readable = True
        # The last save found no room.
        self.behind = False

    def load(self) -> None:
        damaged = PinardError(
            f"{self._file} is damaged, or was written by a newer Pinard. Upgrade Pinard, or move the "
            "file away to go on in a new conversation."
        )
        self._readable = False
        self.memory = read_saved(self._file, Memory.model_validate_json, damaged) or self.memory
        self._readable = True

    def change(self, **changes: Any) -> None:
        self.memory = self.memory.but(**changes)

    def save(self) -> None:
        """Write the memory. On a full disk that is put off, and what depends on it waits for `saved`."""
        self.behind = True
        with disk_space.unless_full():
            # A file that this release cannot read may still hold someone's message.
            if self._readable:
                write_through(self._file, self.memory.encode())
            self.behind = False

    async def saved(self) -> None:
        while self.behind:
            await asyncio.sleep(disk_space.LOOK_SECONDS)
            self.save()
