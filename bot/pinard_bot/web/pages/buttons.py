"""Which of a card's buttons a person is shown. The dispatch path still decides what is allowed."""

from collections.abc import Callable

from pinard_bot.model.grammar import parse_action
from pinard_core.features.asks.model.reminders import role_to_decide
from pinard_core.features.merges.asks import NEEDS_APPROVAL
from pinard_core.model.asks import Ask, card_options
from pinard_core.model.cards import Card
from pinard_core.model.errors import UsageError
from pinard_core.model.roles import Actor, Role

# Given an id: that ask, if it is open.
OpenAsk = Callable[[str], Ask | None]


def usable(card: Card, actor: Actor, open_ask: OpenAsk) -> Card:
    """The card without the buttons that would only refuse this person."""
    buttons = tuple(button for button in card.buttons if may_click(actor, button.action, open_ask))
    return card if buttons == card.buttons else card.but(buttons=buttons)


def may_click(actor: Actor, action: str, open_ask: OpenAsk) -> bool:
    """Whether the person has the role that a button's action needs."""
    try:
        request = parse_action(action)
    except UsageError:
        return False
    if request.verb == "merges":
        return actor.may(NEEDS_APPROVAL.options["approve"].role)
    if request.verb not in ("decide", "next", "snooze"):
        return actor.may(Role(request.row.role_to_change or request.row.role))
    if not (ask := open_ask(request.target)):
        # This page may not have heard of it yet, and no option takes less.
        return actor.may(Role.OPERATOR)
    option = (ask.options | card_options(ask)).get(request.option)
    return actor.may(option.role if option else role_to_decide(ask))
