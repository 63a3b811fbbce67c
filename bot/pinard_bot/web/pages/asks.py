"""Lists of asks, in which a decided card stays in its place: the Asks page, and a session's own."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from markupsafe import Markup

from pinard_bot.model.queue_cards import entry_card, queue_of
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.markup import Outcome, badge, card_html, empty, folded_html, h, moment, session_path
from pinard_bot.web.pages.regions import Rows, batched
from pinard_bot.web.pages.tiles import name_of
from pinard_core.features.attention.model import Entry
from pinard_core.model.asks import Ask, answer_in, ask_card
from pinard_core.model.cards import Card
from pinard_core.model.privacy import visible_asks
from pinard_core.model.record import Stored
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session

DECIDED_STAYS_SECONDS = 120
_STANDINGS = {"others": "For someone else", "snoozed": "Snoozed"}
_NOTHING = Markup()
_NOTHING_WAITS = empty(
    "Nothing is waiting",
    "Permissions, questions and merges to approve show here the moment that they need someone.",
)


class OpenCard(NamedTuple):
    """An open ask's card, as `Page.clean` gave it, and a line to stand above it."""

    card: Card
    above: Markup = _NOTHING


def in_place(before: Sequence[str], still_open: Sequence[str], decided: Collection[str]) -> list[str]:
    """The open asks in their order, around the decided ones, which keep the places that they had."""
    order = [id for id in still_open if id not in decided]
    for place, id in enumerate(before):
        if id in decided:
            order.insert(place, id)
    return order


def outcome_of(page: Page, ask: Ask) -> Outcome:
    """How an ask closed, with the answer if it was a question."""
    closed = page.clean(ask_card(ask))
    answer = closed.parts[-1].text if answer_in(ask) else ""
    return Outcome(f"{closed.footer} {answer}".strip(), closed.tone)


class AskList:
    """Cards of asks. One that closes stays for a while, at its size, and says how it closed."""

    def __init__(self, page: Page, *, folded: bool = False, otherwise: Markup = _NOTHING) -> None:
        self._page, self._folded, self._otherwise = page, folded, otherwise
        self._rows = Rows(".asks.stack")
        self._open: dict[str, tuple[OpenCard, Markup]] = {}
        self._decided: dict[str, Markup] = {}
        self._order: list[str] = []
        page.on_change(self._changed)

    def show(self, cards: Mapping[str, OpenCard]) -> None:
        """Show these open asks, by id and in this order."""
        before, self._open = self._open, {}
        for id, card in cards.items():
            same = id in before and before[id][0] == card
            self._open[id] = before[id] if same else (card, self._html(id, card))
        self._draw()

    def _html(self, id: str, shown: OpenCard, outcome: Outcome | None = None) -> Markup:
        if self._folded:
            return folded_html(shown.card, id, outcome)
        return card_html(shown.card, shown.above, outcome)

    def _changed(self, record: Stored) -> None:
        if not (isinstance(record, Ask) and record.ended and record.id in self._open):
            return
        outcome = outcome_of(self._page, record)
        self._decided[record.id] = self._html(record.id, self._open.pop(record.id)[0], outcome)
        asyncio.get_running_loop().call_later(DECIDED_STAYS_SECONDS, self._forget, record.id)
        self._draw()

    def _forget(self, id: str) -> None:
        self._decided.pop(id, None)
        if not self._page.client.is_deleted:
            self._draw()

    def _draw(self) -> None:
        self._order = in_place(self._order, list(self._open), self._decided)
        rows = {id: self._decided.get(id) or self._open[id][1] for id in self._order}
        self._rows.show(rows | ({"": self._otherwise} if self._otherwise and not self._open else {}))


def session_asks(
    page: Page, session: str, only: Callable[[Ask], bool] = lambda _: True, *, folded: bool = False
) -> None:
    """Draw the session's asks here, and keep them current. Folded ones show their titles until opened."""
    cards = AskList(page, folded=folded)

    def show() -> None:
        own = (
            ask for ask in visible_asks(page.view, page.visit.actor) if ask.session == session and only(ask)
        )
        cards.show({ask.id: OpenCard(page.clean(ask_card(ask))) for ask in own})

    show()
    page.on_change(lambda record: show() if isinstance(record, Ask) and record.session == session else None)


def asks_page(page: Page) -> None:
    cards = AskList(page, otherwise=_NOTHING_WAITS)
    # Most changes alter no card, and wording hundreds again would hold up every page.
    worded: dict[str, tuple[Entry, str, OpenCard]] = {}

    def word(entry: Entry) -> tuple[Entry, str, OpenCard]:
        ask = entry.ask
        session = page.view.current(Session, ask.session)
        name = name_of(page.redacted(session)) if session else page.redact(ask.called)
        if (known := worded.get(ask.id)) and known[:2] == (entry, name):
            return known
        return entry, name, OpenCard(page.clean(_card(entry, page.visit.actor)), _source(entry, name))

    def show() -> None:
        nonlocal worded
        worded = {entry.ask.id: word(entry) for entry in queue_of(page.view, page.visit.actor)}
        cards.show({id: card for id, (_, _, card) in worded.items()})

    show()
    show_soon = batched(show)
    page.on_change(lambda record: show_soon() if isinstance(record, Ask | Session) else None)


def _card(entry: Entry, actor: Actor) -> Card:
    """The entry's card, less the session's name, which stands above it."""
    entry = replace(entry, names={**entry.names, entry.ask.session: "this one"})
    card = entry_card(entry, actor)
    rest = card.footer.removeprefix(entry.why).removeprefix(" · ").removeprefix(f"{entry.ask.called} · ")
    return card.but(footer=" · ".join(filter(None, (entry.why.removesuffix("."), rest))))


def _source(entry: Entry, name: str) -> Markup:
    ask = entry.ask
    return h(
        ".line.source",
        ask.session and h("a", name, href=session_path(ask.session)),
        ask.vigne and h("span.chip", ask.vigne),
        badge(_STANDINGS[entry.standing], "neutral") if entry.standing in _STANDINGS else None,
        moment(ask.created_at),
    )
