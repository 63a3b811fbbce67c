"""The queue of open asks, by how much work waits behind each, and who may snooze or assign one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pinard_core.config.cron import QUOTES
from pinard_core.config.durations import duration
from pinard_core.features.asks.model.reminders import spares
from pinard_core.features.plans.model import awaited
from pinard_core.model.asks import Ask, Handling, can_decide, role_to_decide
from pinard_core.model.commands import Command
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import pick
from pinard_core.model.roles import Actor, Person
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, plural
from pinard_core.model.titles import called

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
    """Put an ask off. Its text is the length of time, as typed."""

    verb = "snooze"


class Assign(_AboutAsk):
    """Hand an ask to someone. Its text is the person, as typed."""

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
    """The ask, handed over. Whoever does that need not be able to decide it: that is one reason to."""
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


def refreshed(ask: Ask, people: Mapping[str, Person], now: datetime) -> Ask:
    """The ask, back from a snooze that is over, and from someone who can no longer decide it."""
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
    """The person that the text names. Empty for nobody."""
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


Standing = Literal["yours", "others", "snoozed"]
_STANDINGS: tuple[Standing, ...] = ("yours", "others", "snoozed")
_MOST_NAMED = 3


@dataclass(frozen=True)
class Entry:
    ask: Ask
    standing: Standing
    # The sessions that wait for the decision itself, then those that wait for one of them to merge.
    waiting: tuple[str, ...]
    behind: tuple[str, ...]
    # The sessions that a plan would start.
    planned: int
    # What people call each of those that wait.
    names: Mapping[str, str]

    @property
    def unblocks(self) -> int:
        return len(self.waiting) + len(self.behind) + self.planned

    @property
    def why(self) -> str:
        if self.planned:
            return f"Starts {plural(self.planned, 'session')}."
        if not self.waiting:
            return "No session waits for it."
        waiting, behind = (_some(tuple(self.names[id] for id in ids)) for ids in (self.waiting, self.behind))
        return f"Unblocks {plural(self.unblocks, 'session')}: {waiting}{behind and f', then {behind}'}."


def queue(asks: Collection[Ask], sessions: Mapping[str, Session], actor: Actor | None) -> list[Entry]:
    """The open asks in order, with the actor's own first. With no actor, every ask is somebody's own."""
    followers, covered = defaultdict(list), defaultdict(list)
    for session in sessions.values():
        for first in awaited(session):
            followers[first].append(session.id)
    open_ids = {ask.id for ask in asks}
    for ask in asks:
        covered[ask.covered_by if ask.covered_by in open_ids else ask.id].append(ask)
    entries = []
    for ask in asks:
        if group := covered.get(ask.id):
            waiting = sorted({id for each in group for id in _held_by(each, sessions)})
            behind = sorted(_reached(waiting, followers) - set(waiting))
            names = {id: called(sessions[id]) if id in sessions else id for id in (*waiting, *behind)}
            standing = _standing(ask, actor)
            entries.append(Entry(ask, standing, tuple(waiting), tuple(behind), _planned(ask), names))
    return sorted(entries, key=lambda entry: _rank(entry, actor))


def yours(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.standing == "yours"]


def nothing_for_you(entries: Collection[Entry]) -> str:
    """What to tell someone who has no entry of their own."""
    snoozed = sum(entry.standing == "snoozed" for entry in entries)
    counts = {"for someone else": len(entries) - snoozed, "snoozed": snoozed}
    rest = ", ".join(f"{plural(count, 'ask')} {what}" for what, count in counts.items() if count)
    return f"Nothing needs you. Still open: {rest}." if rest else "Nothing needs you."


def _rank(entry: Entry, actor: Actor | None) -> tuple[int, int, bool, float, str]:
    ask = entry.ask
    handed = bool(actor and ask.handling.assignee == actor.name)
    return _STANDINGS.index(entry.standing), -entry.unblocks, not handed, ask.created_at.timestamp(), ask.id


def _standing(ask: Ask, actor: Actor | None) -> Standing:
    if ask.handling.snoozed_until:
        return "snoozed"
    if actor and (not can_decide(ask, actor.name, actor.role) or spares(ask, actor.name)):
        return "others"
    return "yours"


def _held_by(ask: Ask, sessions: Mapping[str, Session]) -> list[str]:
    """The sessions that wait for the ask: those that it names, and those with its kind's hold."""
    if not ask.policy.holds_up:
        return []
    named, hold = {ask.session, *ask.details.sessions}, ask.policy.hold
    return [id for id, session in sessions.items() if id in named or hold in session.holds]


def _reached(starts: Iterable[str], followers: Mapping[str, list[str]]) -> set[str]:
    reached, edge = set[str](), set(starts)
    while edge:
        reached |= edge
        edge = {then for first in edge for then in followers.get(first, ())} - reached
    return reached


def _planned(ask: Ask) -> int:
    kind = ask.policy
    return kind.starts(kind.details.of(ask)) if kind.starts else 0


def _some(names: tuple[str, ...]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
