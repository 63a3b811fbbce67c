"""Which of a card's buttons a person is shown. The dispatch path still decides what is allowed."""

from collections.abc import Callable

from pinard_bot.model.grammar import parse_action
from pinard_core.features.merges.asks import NEEDS_APPROVAL
from pinard_core.features.merges.model.batches import MERGE_CARD
from pinard_core.model.asks import Ask, card_options, role_to_decide
from pinard_core.model.cards import Card
from pinard_core.model.errors import UsageError
from pinard_core.model.roles import Actor, Role
from pinard_core.model.sessions import Session

# Given an id: that record, unless it has ended.
OpenAsk = Callable[[str], Ask | None]
LiveSession = Callable[[str], Session | None]


def usable(card: Card, actor: Actor, open_ask: OpenAsk, live_session: LiveSession) -> Card:
    """The card without the buttons that would only refuse this person."""
    buttons = tuple(
        button for button in card.buttons if may_click(actor, button.action, open_ask, live_session)
    )
    return card if buttons == card.buttons else card.but(buttons=buttons)


def may_click(actor: Actor, action: str, open_ask: OpenAsk, live_session: LiveSession) -> bool:
    """Whether the person has the role that a button's action needs, and their approval would count."""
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
    if request.option == "approve" and why_barred(actor, ask, live_session(ask.session)):
        return False
    option = (ask.options | card_options(ask)).get(request.option)
    return actor.may(option.role if option else role_to_decide(ask))


def why_barred(actor: Actor, ask: Ask, session: Session | None) -> str:
    """Why this person's approval of a merge would not count, or ""."""
    # The ask's own list comes first, as a page can hear of a new ask before the session's cleared votes.
    if ask.kind != MERGE_CARD or actor.name in ask.details.people or not (session and session.merge_request):
        return ""
    return session.request.quorum.objection(session.request.votes, actor.name)
