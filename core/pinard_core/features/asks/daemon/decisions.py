"""What follows from a click on an ask."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.asks.daemon import shared_cards
from pinard_core.model import asks
from pinard_core.model.asks import Ask
from pinard_core.model.commands import Decide, Result
from pinard_core.model.limits import check_message
from pinard_core.model.roles import Actor
from pinard_core.store.change import Change


async def decide(daemon: Daemon, change: Change, command: Decide, actor: Actor) -> Result:
    check_message(command.text)
    ask = daemon.store.named(Ask, "ask", command.ask)

    def each(one: Ask, option: str) -> Result:
        return decide_one(daemon, change, one, actor, option, command.text)

    return shared_cards.decide(change, ask, actor, command.option, each)


def decide_one(daemon: Daemon, change: Change, before: Ask, actor: Actor, option: str, text: str) -> Result:
    """If it raises, it has changed nothing."""
    ask = asks.decide(before, actor, option, text, change.now)
    for vote in filter(None, (duty.votes.get(ask.kind) for duty in daemon.duties)):
        if wanted := vote(change, before, ask, actor.name):
            return Result(text=wanted, session=ask.session)
    change.save(ask)
    if not ask.decision:
        return Result(text="Marked as seen. It stays open for a decision.", session=ask.session)
    by_option = [effect for duty in daemon.duties if (effect := duty.option_effects.get(ask.decision.option))]
    for effect in by_option or filter(None, (duty.effects.get(ask.kind) for duty in daemon.duties)):
        effect(change, ask, ask.decision)
    # An effect may have added to the outcome.
    ask = change.get(Ask, ask.id) or ask
    afterword = next(filter(None, (duty.afterwords.get(ask.kind) for duty in daemon.duties)), None)
    return Result(
        text=ask.outcome, card=afterword(daemon, change, ask) if afterword else None, session=ask.session
    )


DUTY = Duty(verbs={"decide": decide})
