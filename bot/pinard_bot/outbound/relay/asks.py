"""Each ask's card: in its session's thread, and edited until it closes. Its reminders follow it."""

from functools import partial

from pinard_bot.model.fitting import reworded, shorten, size
from pinard_bot.outbound.chat_state import Shown
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.poster import Slot
from pinard_bot.outbound.relay.images import Images
from pinard_bot.outbound.relay.roots import Roots
from pinard_core.features.asks.model.reminders import nudge_card
from pinard_core.features.conductors.model.consulting import unprompted
from pinard_core.features.merges.model.batches import MERGE_CARD
from pinard_core.features.merges.model.words import AGENT_SAYS
from pinard_core.model.asks import EACH, Ask, Nudge, ask_card
from pinard_core.model.cards import Card
from pinard_core.model.sessions import Origin, Session
from pinard_core.system.service import finishes

_CUT = "This is cut short. Read the whole of it above before you decide."
_TOO_MANY = "Too many to show here. Choose for each, or type merges to approve several."
# Any more would not fit in one message.
_MOST_MENTIONS = 50
# These sum up what the thread says, so they go below it. Above it, each later reply would notify too.
_CONCLUSIONS = (MERGE_CARD, "circuit_breaker")
_CATCH_UP_SECONDS = 30


class Asks:
    def __init__(self, context: Context, roots: Roots) -> None:
        self._context = context
        self._roots = roots
        self._poster = context.poster
        self._images = Images(context)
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
        self._context.tasks.schedule(("ask", ask.id), partial(self._show, ask.id))

    async def _show(self, id: str) -> None:
        if not (ask := self._latest.get(id)):
            return
        slot = Slot("ask", ask.session, id)
        if ask.kind in _CONCLUSIONS and not self._poster.posted(slot):
            await finishes(self._context.tasks.finished(("events", ask.session)), _CATCH_UP_SECONDS)
            ask = self._latest[id]
        on_another_card = ask.covered_by and not self._poster.posted(slot)
        if not on_another_card and (place := await self._place(ask)):
            if not ask.ended and size(card := self._card(ask)) > self._poster.limits.card_characters:
                await self._poster.attach(slot, place, card)
            calls = ask.nudges and not ask.seen_by
            mentions = self._mentions(ask.nudges[0], self._called_elsewhere(ask)) if calls else ()
            images = await self._images.of(ask)
            await self._poster.show(slot, place, partial(self._draw, id), mentions=mentions, images=images)
            await self._remind(ask, place)
        if ask.ended:
            # The card's note goes last: it is how a restart finds the others.
            await self._poster.forget(*_reminders(ask), *self._poster.attached(slot), slot)
        if self._latest[id] is ask:
            del self._latest[id]

    async def _place(self, ask: Ask) -> Origin | None:
        """Where the card goes. An ask whose session has no thread yet is looked at again when it has one."""
        if not ask.session:
            if ask.policy.follows_goal and ask.origin:
                return self._context.place_of_goal(ask.origin)
            return self._context.home(ask.origin)
        if not (session := await self._context.view.get(Session, ask.session)):
            return None
        if thread := self._context.thread_for(session, ask.origin):
            beside = ask.in_channel and not thread.sealed
            return thread.place.but(thread="", message="") if beside else thread.place
        if session.conducts and unprompted(ask.origin) and not ask.ended:
            self._roots.open(session)
        return None

    async def _remind(self, ask: Ask, place: Origin) -> None:
        for slot, nudge in _reminders(ask).items():
            if not self._poster.posted(slot):
                draw = partial(self._draw_reminder, ask.id, nudge)
                await self._poster.show(slot, place, draw, mentions=self._mentions(nudge))

    def _draw_reminder(self, id: str, nudge: Nudge, posted: bool) -> Card | None:
        ask = self._latest[id]
        return None if posted or ask.ended or ask.seen_by or ask.covered_by else nudge_card(ask, nudge)

    def _mentions(self, nudge: Nudge, but: str = "") -> tuple[str, ...]:
        return self._context.accounts(name for name in nudge.people if name != but)[:_MOST_MENTIONS]

    def _called_elsewhere(self, ask: Ask) -> str:
        """The starter, if they asked on the other platform: the card there calls them, and once is enough."""
        session, context = self._context.view.current(Session, ask.session), self._context
        if not session or context.local or session.origin.surface == context.platform.name:
            return ""
        return session.started_by if session.origin.surface in session.threads else ""

    def _card(self, ask: Ask) -> Card:
        card = ask_card(ask)
        # The agent's whole answer is in the same thread.
        parts = tuple(part for part in card.parts if part.label != AGENT_SAYS)
        return reworded(card.but(parts=parts), self._poster.redact)

    def _draw(self, id: str, posted: bool) -> Card | None:
        ask = self._latest[id]
        if ask.ended and not posted:
            return None
        return fitted(ask, self._card(ask), self._poster.limits.card_characters)


def fitted(ask: Ask, card: Card, limit: int) -> Card:
    """Cut the card to fit. No button may decide asks whose lines were cut: the file lacks later ones."""
    short = shorten(card, limit, "This is cut short." if ask.ended else _CUT)
    if ask.ended or not ask.covering or short.parts[0].text == card.parts[0].text:
        return short
    each = tuple(button for button in card.buttons if button.action.endswith(f":{EACH}"))
    return shorten(card, limit, _TOO_MANY).but(buttons=each)


def _reminders(ask: Ask) -> dict[Slot, Nudge]:
    """The ask's reminders. Their notes stay until it closes, so that no restart posts one again."""
    later = enumerate(ask.nudges[1:], start=1)
    return {Slot("notice", ask.session, f"{ask.id} nudge", number): nudge for number, nudge in later}
