"""What a session's history says of an ask that has closed."""

from pinard_core.model.asks import Ask, answer_in, ask_card
from pinard_core.model.cards import Part
from pinard_core.model.events import Decided


def decided(ask: Ask) -> Decided | None:
    """The event, if somebody decided, or if the agent was waiting and nobody did."""
    if not (ask.session and (ask.decision or ask.policy.in_turn)):
        return None
    # Other asks can hold a stranger's text, and other agents read events.
    parts = ask.parts if ask.policy.in_turn or ask.policy.is_question else ()
    if answer := answer_in(ask):
        parts = (*parts, Part(style="markdown", label="Answer", text=answer))
    card = ask_card(ask)
    event = Decided(outcome=card.footer, tone=card.tone, ask=ask.id, title=card.title, parts=parts)
    return event.but(origin=ask.origin)
