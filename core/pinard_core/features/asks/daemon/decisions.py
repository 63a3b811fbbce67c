"""What follows from a click on an ask, and on a card that several asks share."""

from collections.abc import Callable

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import audience_of
from pinard_core.features.asks.model import shared_cards
from pinard_core.features.asks.model.reminders import opened
from pinard_core.model import asks
from pinard_core.model.asks import EACH, Ask, Covered
from pinard_core.model.commands import Decide, Result
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.limits import check_message
from pinard_core.model.names import pick
from pinard_core.model.roles import Actor, Role
from pinard_core.model.text import plural
from pinard_core.store.change import Change

# Given an ask and a plain option. If it raises, it must have changed nothing.
DecideOne = Callable[[Ask, str], Result]


async def decide(daemon: Daemon, change: Change, command: Decide, actor: Actor) -> Result:
    check_message(command.text)
    ask = daemon.store.named(Ask, "ask", command.ask)

    def each(one: Ask, option: str) -> Result:
        return decide_one(daemon, change, one, actor, option, command.text)

    return _decide_shown(change, ask, actor, command.option, each)


def decide_one(daemon: Daemon, change: Change, before: Ask, actor: Actor, option: str, text: str) -> Result:
    """Decide one ask, and carry out its effects. If it raises, it has changed nothing."""
    ask = asks.decide(before, actor, option, text, change.now)
    for duty in daemon.duties if not ask.decision else ():
        if act := duty.side_effects.get(pick("option", option, before.options)):
            return Result(text=act(change, before, actor), session=ask.session)
    for vote in filter(None, (duty.votes.get(ask.kind) for duty in daemon.duties)):
        if wanted := vote(change, before, ask, actor.name):
            return Result(text=wanted, session=ask.session)
    change.save(ask)
    if not ask.decision:
        return Result(text="Marked as seen. That decides nothing, so it stays open.", session=ask.session)
    by_option = [effect for duty in daemon.duties if (effect := duty.option_effects.get(ask.decision.option))]
    for effect in by_option or filter(None, (duty.effects.get(ask.kind) for duty in daemon.duties)):
        effect(change, ask, ask.decision)
    # An effect may have added to the outcome.
    ask = change.get(Ask, ask.id) or ask
    reply_card = next(filter(None, (duty.reply_cards.get(ask.kind) for duty in daemon.duties)), None)
    return Result(
        text=ask.outcome, card=reply_card(daemon, change, ask) if reply_card else None, session=ask.session
    )


def cover(change: Change, lead: Ask, ask: Ask, line: str = "") -> bool:
    """Put the ask on the lead's card, if there is room. In the change that opens it, so it calls nobody."""
    lead = change.get(Ask, lead.id) or lead
    if not shared_cards.has_room(lead) or ask.covering or ask.kind != lead.kind or ask.id == lead.id:
        return False
    # Each would be shown in the other's place.
    if lead.private or ask.private:
        return False
    # The card is in another thread, so whoever it does not call would never learn that they are wanted.
    if not set(audience_of(change, ask).first(ask)) <= set(audience_of(change, lead).first(lead)):
        return False
    for record in shared_cards.covered(lead, ask, line):
        change.save(record)
    return True


def _decide_shown(change: Change, lead: Ask, actor: Actor, option: str, each: DecideOne) -> Result:
    if option.lower() == EACH and lead.covers:
        return _part(change, lead, actor)
    option, others = shared_cards.reach(lead, option, change.live(Ask))
    result = each(lead, option)
    done, left = [], []
    for id in (other.id for other in others):
        # An earlier one's effect may have closed it.
        if not (ask := change.live(Ask).get(id)):
            continue
        try:
            each(ask, option)
        except PinardError as error:
            left.append(f"Not for {ask.session}: {error}")
            _release(change, ask)
        else:
            done.append(ask.session)
            change.audit(actor.name, actor.speaker.surface, "decide", ask.session, f"{id} {option}")
    also = [f"The same for {', '.join(done)}."] if done else []
    if also and (closed := change.get(Ask, lead.id)) and closed.ended:
        change.save(closed.but(outcome=f"{closed.outcome} {also[0]}"))
    return result.but(text=" ".join((result.text, *also, *left)), card=None) if others else result


def tidy(change: Change) -> None:
    """See that every open ask has a card, or is on one."""
    live = change.live(Ask)
    for id in {ask.covered_by for ask in live.values()} - live.keys() - {""}:
        if closed := change.get(Ask, id):
            _pass_on(change, shared_cards.pruned(closed, live).covering)
    live = change.live(Ask)
    leads = [shared_cards.pruned(ask, live) for ask in live.values() if ask.covers]
    for lead in leads:
        change.save(lead)
    shown = {entry.ask for lead in leads for entry in lead.covering}
    for ask in change.live(Ask).values():
        if ask.covered_by and ask.id not in shown:
            _release(change, ask)


def _part(change: Change, lead: Ask, actor: Actor) -> Result:
    actor.require(Role.OPERATOR, "choose for each")
    if lead.ended:
        raise Refused(f"That is already closed. {lead.outcome}")
    live = change.live(Ask)
    others = shared_cards.pruned(lead, live).covering
    for entry in others:
        _release(change, live[entry.ask])
    change.save(shared_cards.pruned(lead, change.live(Ask)))
    text = f"This card is now for {lead.session} alone. {plural(len(others), 'other')} went to"
    return Result(text=f"{text} each session's thread. Type asks to see them here.", session=lead.session)


def _pass_on(change: Change, left: tuple[Covered, ...]) -> None:
    """The oldest of those that a closed card leaves gets a card, which covers the rest."""
    if left:
        live = change.live(Ask)
        heir = _release(change, live[left[0].ask])
        for entry in left[1:]:
            cover(change, heir, live[entry.ask], entry.line)


def _release(change: Change, ask: Ask) -> Ask:
    if len(ask.nudges) <= 1:
        # Who can be called may have changed since it opened.
        ask = ask.but(nudges=opened(ask.but(created_at=change.now), audience_of(change, ask)).nudges)
    change.save(ask := ask.but(covered_by=""))
    return ask


DUTY = Duty(
    reconcile(lambda _, change: tidy(change), lambda record: isinstance(record, Ask)),
    verbs={"decide": decide},
)
