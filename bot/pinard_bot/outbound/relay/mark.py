"""The place in the stream of events up to which all have been shown, from which a start reads on."""

from collections.abc import Callable

from pinard_bot.outbound.chat_state import ChatState, Mark

# It is saved after this many events, so a start goes over about as many again.
_SAVE_EVERY = 256
_ID = "events"


class EventMark:
    def __init__(self, notes: ChatState, newest: int) -> None:
        self._notes = notes
        self._at = newest

    async def place(self) -> int:
        """Where to read on from. With none saved, that is the newest event."""
        saved = self._notes.of(Mark).get(_ID) or await self._notes.save(Mark(id=_ID, revision=self._at))
        self._at = min(saved.revision, self._at)
        return self._at

    async def advance(self, sequence: int, all_shown: Callable[[], bool]) -> None:
        if sequence >= self._at + _SAVE_EVERY and all_shown():
            await self._save(sequence)

    async def take_back(self, sequence: int) -> None:
        if sequence < self._at:
            await self._save(sequence)

    async def _save(self, sequence: int) -> None:
        self._at = sequence
        await self._notes.save(Mark(id=_ID, revision=sequence))
