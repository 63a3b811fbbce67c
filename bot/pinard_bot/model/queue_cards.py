"""Asks as one person is shown them: alone, or in the order of their queue."""

from collections.abc import Callable, Sequence

from pinard_bot.model.cards import said
from pinard_bot.model.fitting import reworded, shorten, size
from pinard_core.bus.view import View
from pinard_core.features.attention.model import Entry, nothing_for_you, queue, yours
from pinard_core.model.asks import ask_card, role_to_decide
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.privacy import visible_asks
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline, plural

Redact = Callable[[str], str]

SNOOZE = "snooze"
_SNOOZE_LABEL = "Snooze 1 hour"
_CUT = "This is cut short. Read the whole of it, and decide, in the session's thread."
_HOME_CARDS = 15
_HOME_CHARACTERS = 4000
_HOME_LINES = 30


def queue_of(view: View, actor: Actor) -> list[Entry]:
    return queue(visible_asks(view, actor), view.live(Session), actor)


def whole_or_inert(card: Card, redact: Redact, limit: int) -> Card:
    """The card, redacted. If it must be cut it loses its answers, as nobody may decide on a part."""
    if size(card := reworded(card, redact)) <= limit:
        return card
    return shorten(card, limit, _CUT).but(buttons=tuple(b for b in card.buttons if b.label == _SNOOZE_LABEL))


def entry_card(entry: Entry, actor: Actor) -> Card:
    ask, card = entry.ask, ask_card(entry.ask)
    if not actor.may(role_to_decide(ask)):
        more: tuple[Button, ...] = ()
    elif entry.standing == "snoozed":
        more = (Button(label="End the snooze", action=f"{SNOOZE}:{ask.id}:off"),)
    else:
        more = (Button(label=_SNOOZE_LABEL, action=f"{SNOOZE}:{ask.id}"),)
    return card.but(buttons=(*card.buttons, *more), footer=f"{entry.why} · {card.footer}")


def next_card(entries: Sequence[Entry], actor: Actor, redact: Redact, limit: int) -> Card:
    """The first ask in a person's queue. Its answers go by way of `next`, which shows the one after."""
    if not (own := yours(entries)):
        return said(nothing_for_you(entries))
    ask, card = own[0].ask, entry_card(own[0], actor)
    # Acknowledge would only bring the same card back.
    staying = tuple(f"decide:{ask.id}:{name}" for name, option in ask.options.items() if not option.closes)
    buttons = tuple(_then_next(b) for b in card.buttons if not b.action.startswith(staying))
    footer = card.footer + (f" · {len(own) - 1} more for you" if own[1:] else "")
    return whole_or_inert(card.but(buttons=buttons, footer=footer), redact, limit)


def _then_next(button: Button) -> Button:
    verb, _, rest = button.action.partition(":")
    actions = {"decide": f"next:{rest}", SNOOZE: f"next:{rest}:{SNOOZE}"}
    return button.but(action=actions.get(verb, button.action))


def home_cards(entries: Sequence[Entry], actor: Actor, redact: Redact) -> list[Card]:
    own = yours(entries)
    cards = [Card(title=f"{plural(len(own), 'decision')} for you" if own else "Nothing needs you")]
    cards += [whole_or_inert(entry_card(e, actor), redact, _HOME_CHARACTERS) for e in own[:_HOME_CARDS]]
    lists = {
        "After those": own[_HOME_CARDS:],
        "For someone else": [entry for entry in entries if entry.standing == "others"],
        "Snoozed": [entry for entry in entries if entry.standing == "snoozed"],
    }
    return cards + [Card(title=title, parts=(_lines(rest, redact),)) for title, rest in lists.items() if rest]


def _lines(entries: Sequence[Entry], redact: Redact) -> Part:
    asks = [entry.ask for entry in entries[:_HOME_LINES]]
    facts = ((headline(redact(a.title)), redact(a.called), f"ask {a.id}", a.handling.note) for a in asks)
    lines = [" · ".join(filter(None, each)) for each in facts]
    more = len(entries) - len(asks)
    return Part(text="\n".join([*lines, *([f"And {more} more, on the dashboard."] if more else [])]))
