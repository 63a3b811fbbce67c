"""Snoozes asks, hands them to people, and brings them back."""

from datetime import datetime

from pinard_core.config.durations import span
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.asks import audience_of
from pinard_core.features.attention import model as attention
from pinard_core.features.attention.model import Assign, Snooze
from pinard_core.model.asks import Ask
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused
from pinard_core.model.roles import Actor, Directory
from pinard_core.store.change import Change


async def snooze(daemon: Daemon, change: Change, command: Snooze, actor: Actor) -> Result:
    _save(change, ask := attention.snoozed(_named(daemon, command.ask), actor, command.text, change.now))
    if not (until := ask.handling.snoozed_until):
        return Result(text="It is back in the queue.", session=ask.session)
    text = f"Snoozed for {span(until - change.now)}. To have it back sooner: snooze {ask.id} off"
    return Result(text=text, session=ask.session)


async def assign(daemon: Daemon, change: Change, command: Assign, actor: Actor) -> Result:
    ask = _named(daemon, command.ask)
    _save(
        change,
        ask := attention.assigned(ask, actor, command.text, audience_of(change, ask).people, change.now),
    )
    name = ask.handling.assignee
    return Result(text=f"Handed to {name}." if name else "It is in everyone's queue.", session=ask.session)


def _save(change: Change, ask: Ask) -> None:
    """Save the ask, and its handling on those that its card covers, or they would time out behind it."""
    change.save(ask)
    for other in change.live(Ask).values():
        if other.covered_by == ask.id:
            change.save(other.but(handling=ask.handling))


def _named(daemon: Daemon, part: str) -> Ask:
    ask = daemon.store.named(Ask, "ask", part)
    if not ask.ended and ask.covered_by in daemon.store.live(Ask):
        raise Refused(f"That is on one card with others. Name that card's ask: {ask.covered_by}")
    return ask


def _look(_: Daemon, change: Change) -> datetime | None:
    for ask in change.live(Ask).values():
        change.save(attention.refreshed(ask, audience_of(change, ask).people, change.now))
    return min(filter(None, (ask.handling.snoozed_until for ask in change.live(Ask).values())), default=None)


DUTY = Duty(
    reconcile(_look, lambda record: isinstance(record, Ask | Directory)),
    verbs={Snooze.verb: snooze, Assign.verb: assign},
)
