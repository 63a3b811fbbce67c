"""`snooze` and `assign`: who may, and what becomes of the ask."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta

from pinard_core.config.cron import QUOTES
from pinard_core.config.durations import duration
from pinard_core.model.asks import Ask
from pinard_core.model.commands import Command
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.handling import Handling
from pinard_core.model.names import pick
from pinard_core.model.reminders import can_decide, role_to_decide
from pinard_core.model.roles import Actor, Person
from pinard_core.model.text import clip

_USUAL_SNOOZE = timedelta(hours=1)
_LONGEST_SNOOZE = timedelta(days=7)
_MENTION = re.compile(r"<@!?(\w+)(?:\|[^<>]*)?>")


class _AboutAsk(Command):
    # Any unique part of its id.
    ask: str
    text: str = ""

    @property
    def named(self) -> str:
        return self.ask

    @property
    def gist(self) -> str:
        return f"{self.ask} {clip(self.text, 60)}"


class Snooze(_AboutAsk):
    """Its text is the length of time, as typed."""

    verb = "snooze"


class Assign(_AboutAsk):
    """Its text is the person, as typed."""

    verb = "assign"


def snoozed(ask: Ask, actor: Actor, typed: str, now: datetime) -> Ask:
    # A snooze is for everyone, so nobody may put off what only others can decide.
    actor.require(role_to_decide(ask), "snooze that")
    _check_open(ask)
    if (time := _tidy(typed, "for ")) == "off":
        if not ask.handling.snoozed_until:
            raise Refused("That ask is not snoozed.")
        return _afresh(ask, ask.handling, now)
    return ask.but(handling=ask.handling.but(snoozed_until=now + _length(time), snoozed_by=actor.name))


def assigned(ask: Ask, actor: Actor, typed: str, people: Mapping[str, Person], now: datetime) -> Ask:
    """Whoever hands it over need not be able to decide it: that is one reason to."""
    _check_open(ask)
    if not (name := _named(typed, actor, people)):
        return _afresh(ask, Handling(), now) if ask.handling.assignee else ask
    able = [other for other, person in people.items() if can_decide(ask, other, person.role)]
    if name not in able:
        role, needed = people[name].role, role_to_decide(ask)
        why = "it waits for someone else" if role.covers(needed) else f"it takes the {needed} role"
        advice = f"Choose from: {clip(', '.join(able), 200)}." if able else "Nobody listed can."
        raise Refused(f"{name} cannot decide that: {why}. {advice}")
    if name == ask.handling.assignee and not ask.handling.snoozed_until:
        return ask
    return _afresh(ask, Handling(assignee=name, assigned_by=actor.name), now)


def tended(ask: Ask, people: Mapping[str, Person], now: datetime) -> Ask:
    """Back from a snooze that is over, and from someone who can no longer decide it."""
    handling, holder = ask.handling, people.get(ask.handling.assignee)
    if handling.assignee and not (holder and can_decide(ask, handling.assignee, holder.role)):
        return _afresh(ask, Handling(), now)
    return _afresh(ask, handling, now) if handling.snoozed_until and handling.snoozed_until <= now else ask


def _afresh(ask: Ask, handling: Handling, now: datetime) -> Ask:
    return ask.but(handling=handling.but(snoozed_until=None, snoozed_by="", since=now), seen_by=())


def _check_open(ask: Ask) -> None:
    if ask.ended:
        raise Refused(f"That is already closed. {ask.outcome}")


def _tidy(typed: str, filler: str) -> str:
    return " ".join(typed[:200].lower().split()).strip(f"{QUOTES}*.!, ").removeprefix(filler)


def _length(time: str) -> timedelta:
    length = duration(time) if time else _USUAL_SNOOZE
    if not timedelta(seconds=1) <= length <= _LONGEST_SNOOZE:
        raise UsageError(f"A snooze lasts from a second to {_LONGEST_SNOOZE.days} days. `off` ends one.")
    return length


def _named(typed: str, actor: Actor, people: Mapping[str, Person]) -> str:
    """Empty for nobody."""
    if mentions := _MENTION.findall(typed[:200]):
        if len(mentions) > 1:
            raise UsageError("Name one person.")
        for name, person in people.items():
            if person.accounts.get(actor.speaker.surface, "").lower() == mentions[0].lower():
                return name
        raise UsageError("Pinard does not know that person. `people` lists those it knows.")
    word = _tidy(typed, "to ").removeprefix("@")
    if word not in map(str.lower, people):
        if word in ("nobody", "off"):
            return ""
        word = actor.name if word == "me" else word
    return pick("person", word, people)
