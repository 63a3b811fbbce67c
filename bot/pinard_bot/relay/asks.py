"""Each ask's card: in its session's thread, and edited until it closes."""

from functools import partial

from pinard_bot.context import Context
from pinard_bot.courier import Slot
from pinard_bot.fitting import reworded, shorten, size
from pinard_bot.notes import Shown
from pinard_core.model.asks import Ask, ask_card
from pinard_core.model.cards import Card

_CUT = "This is cut short. Read the whole of it above before you decide."


class Asks:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._courier = context.courier
        # Asks whose card may be out of date.
        self._latest: dict[str, Ask] = {}

    async def start(self) -> None:
        """Take up the open asks, and the cards of those that closed while the bot was away."""
        for id in {note.about for note in self._context.notes.of(Shown).values() if note.kind == "ask"}:
            if (ask := await self._context.view.get(Ask, id)) and ask.ended:
                self.changed(ask)
        self.look()

    def look(self, session: str | None = None) -> None:
        for ask in self._context.view.live(Ask).values():
            if session in (None, ask.session):
                self.changed(ask)

    def changed(self, ask: Ask) -> None:
        self._latest[ask.id] = ask
        self._context.chores.kick(("ask", ask.id), partial(self._show, ask.id))

    async def _show(self, id: str) -> None:
        if not (ask := self._latest.get(id)):
            return
        slot = Slot("ask", ask.session, id)
        # An ask whose session has no thread yet is looked at again when it has one.
        if place := self._context.thread_of(ask.session) if ask.session else self._context.home(None):
            if not ask.ended and size(card := self._card(ask)) > self._courier.limits.card_characters:
                await self._courier.attach(slot, place, card)
            await self._courier.show(slot, place, partial(self._draw, id))
        if ask.ended:
            await self._courier.forget(slot, *self._courier.attached(slot))
        if self._latest[id] is ask:
            del self._latest[id]

    def _card(self, ask: Ask) -> Card:
        return reworded(ask_card(ask), self._courier.redact)

    def _draw(self, id: str, posted: bool) -> Card | None:
        ask = self._latest[id]
        if ask.ended and not posted:
            return None
        notice = "This is cut short." if ask.ended else _CUT
        return shorten(self._card(ask), self._courier.limits.card_characters, notice)
