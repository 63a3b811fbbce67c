"""`asks`, `next`, `merges` and `grants` in chat, with their buttons."""

from collections.abc import Sequence

from pinard_bot.inbound.verbs.call import Call
from pinard_bot.model.cards import said
from pinard_bot.model.queue_cards import SNOOZE, entry_card, next_card, queue_of, whole_or_inert
from pinard_core.features.attention.model import nothing_for_you, yours
from pinard_core.features.grants import views as grant_words
from pinard_core.features.grants.model import visible_grants
from pinard_core.features.merges.model.batches import listing_card
from pinard_core.model.asks import EACH, Ask, ask_card
from pinard_core.model.cards import Card
from pinard_core.model.errors import Refused
from pinard_core.model.privacy import visible_asks
from pinard_core.model.text import plural

# Slack lets a command be answered five times.
_MOST_ASKS = 4


async def _asks(call: Call) -> None:
    uncovered = (ask for ask in _visible(call) if not ask.covered_by)
    cards = [ask_card(ask) for ask in sorted(uncovered, key=lambda ask: ask.created_at)]
    _tell_asks(call, cards, "Nothing is waiting for a person.")


def _visible(call: Call) -> list[Ask]:
    return visible_asks(call.context.view, call.actor, call.incoming.origin)


def _tell_asks(call: Call, cards: Sequence[Card], if_none: str) -> None:
    poster, shown = call.context.poster, cards if call.context.local else cards[:_MOST_ASKS]
    answers = [whole_or_inert(card, poster.redact, poster.limits.card_characters) for card in shown]
    if more := len(cards) - len(shown):
        again = f"Answer these, then type {call.request.verb} again."
        answers.append(said(f"And {plural(more, 'more ask')}. {again}"))
    call.tell(*answers or [said(if_none)])


async def _next(call: Call) -> None:
    """From a button it carries an answer, which is given first."""
    answered = await _answer(call) if call.request.option else ""
    actor, poster = call.actor, call.context.poster
    entries = [e for e in queue_of(call.context.view, actor) if (e.ask.id, e.standing) != (answered, "yours")]
    if call.request.all:
        _tell_asks(call, [entry_card(entry, actor) for entry in yours(entries)], nothing_for_you(entries))
    else:
        call.tell(next_card(entries, actor, poster.redact, poster.limits.card_characters))


async def _answer(call: Call) -> str:
    """Snooze or decide, and return the ask that they are now done with, if any."""
    request = call.request
    try:
        await call.give(call.command(SNOOZE if request.option == SNOOZE else "decide"))
    except Refused as error:
        # Someone else was quicker, most often. That is no reason to stop.
        call.tell(said(str(error), "bad"))
    await call.context.view.catch_up()
    return "" if request.option == EACH else request.target


async def _decide(call: Call) -> None:
    context = call.context
    result = await context.bus.command(context.principal, call.command())
    if call.from_card and not result.card:
        await context.view.catch_up()
        # A closed ask's card says who decided what. One that needs more approvals stays open.
        if not context.view.current(Ask, call.request.target):
            return
    call.tell(result.card or said(result.text))


async def _merges(call: Call) -> None:
    if call.request.mark:
        await call.give()
    else:
        asks, room = call.context.view.live(Ask).values(), call.context.poster.limits.card_characters
        call.tell(listing_card(asks, room))


async def _grants(call: Call) -> None:
    text, grant, terms = call.request.text, call.request.grant, call.request.terms.replace("-", " ")
    if grant:
        text = f"revoke {grant}" if terms == "revoke" else f"set {grant} {terms}"
    if text.strip():
        command = grant_words.parse_change(text, call.incoming.id, call.incoming.speaker)
        await call.give(command.but(origin=call.incoming.origin))
    else:
        call.tell(grant_words.list_card(visible_grants(call.context.view, call.actor, call.incoming.origin)))


HANDLERS = {"asks": _asks, "next": _next, "decide": _decide, "merges": _merges, "grants": _grants}
