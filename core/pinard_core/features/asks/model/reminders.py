"""Whom an open ask calls, when, and when it stops waiting.

Everything follows from the ask's record and today's settings, so a restart or a reload needs no other state.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import get_args

from pinard_core.config.durations import span
from pinard_core.config.reminders import reachable
from pinard_core.model.asks import Ask, Details, Nudge, Why
from pinard_core.model.cards import Card, Part
from pinard_core.model.roles import Person, Role

# Stands for whoever sits at the vignoble's machine, where `people` has nobody who could answer.
_ANYONE = ""


class InTurn(Details):
    """What every kind of ask that is `in_turn` has among its details."""

    # The id by which the worker knows the agent's request.
    request: str


@dataclass(frozen=True)
class Times:
    """How long an ask waits before each step. Zero turns that step off."""

    repeat_seconds: float
    escalate_seconds: float
    expire_seconds: float


@dataclass(frozen=True)
class Audience:
    people: Mapping[str, Person]
    # Who started the ask's session. It need not be one of the people.
    starter: str = ""

    def first(self, ask: Ask) -> tuple[str, ...]:
        """Whom it was handed to. Else the starter, if any button is theirs, and others unless all are."""
        if ask.handling.assignee in self.people:
            return (ask.handling.assignee,)
        needs = [option.role for option in ask.options.values()]
        starter = self.people.get(self.starter)
        may = [bool(starter and starter.role.covers(role)) for role in needs]
        able = [role for role in Role if all(map(role.covers, needs))]
        names = (*([self.starter] if any(may) else []), *(() if all(may) else self._lowest_of(able)))
        return names or (_ANYONE,)

    def next(self, ask: Ask) -> tuple[str, ...]:
        """The next role that someone has or, at the top, the others there."""
        first = self.first(ask)
        roles = [self.people[name].role for name in first if name != _ANYONE]
        if not roles:
            return ()
        top = max(roles, key=list(Role).index)
        names = self._lowest_of([*(role for role in Role if not top.covers(role)), top])
        return tuple(name for name in names if name not in first)

    def reachable(self, name: str, at: datetime) -> datetime:
        return at if name == _ANYONE else reachable(self.people[name], at)

    def _lowest_of(self, roles: list[Role]) -> tuple[str, ...]:
        groups = (tuple(name for name, p in self.people.items() if p.role is role) for role in roles)
        return next(filter(None, groups), ())


def spares(ask: Ask, name: str) -> bool:
    """Whether it is snoozed, or is someone else's and has not escalated to them. "" is nobody listed."""
    if ask.handling.snoozed_until:
        return True
    return bool(name) and ask.handling.assignee not in ("", name) and name not in _called(ask, "escalated")


def opened(ask: Ask, audience: Audience) -> Ask:
    """The ask with its first nudge. There is always one, even if everybody is in quiet hours."""
    at = ask.created_at
    names = [name for name in audience.first(ask) if audience.reachable(name, at) == at]
    return ask.but(nudges=(_nudge("opened", names, at),))


def nudged(ask: Ask, audience: Audience, times: Times, now: datetime) -> Ask:
    """The ask with the calls that are due."""
    due = [(why, name) for why, name, at in _owed(ask, audience, times, now) if at <= now]
    groups = {why: [name for each, name in due if each == why] for why in get_args(Why)}
    return ask.but(nudges=(*ask.nudges, *(_nudge(why, names, now) for why, names in groups.items() if names)))


def expiry(ask: Ask, audience: Audience, times: Times) -> datetime | None:
    """When the ask times out. It counts from the first call, so that quiet hours cannot use up the time."""
    if not ask.policy.in_turn or not times.expire_seconds or ask.handling.snoozed_until:
        return None
    unstaffed = _start(ask) if audience.first(ask) == (_ANYONE,) else None
    start = next((nudge.at for nudge in _nudges(ask) if nudge.people), unstaffed)
    return start and start + timedelta(seconds=times.expire_seconds)


def deadline(ask: Ask, audience: Audience, times: Times, now: datetime) -> datetime | None:
    """When something is next due."""
    moments = [expiry(ask, audience, times), *(at for _, _, at in _owed(ask, audience, times, now))]
    return min(filter(None, moments), default=None)


def timed_out(ask: Ask, now: datetime) -> Ask:
    waited = span(now - ask.created_at)
    return ask.but(outcome=f"Timed out after {waited} with no answer. Nobody refused, and nothing was run.")


def nudge_card(ask: Ask, nudge: Nudge) -> Card:
    """The card for a nudge after the first. It has no buttons, so it cannot go stale."""
    lead = "Escalated" if nudge.why == "escalated" else "Reminder"
    title, handling = f"{lead}: no answer for {span(nudge.at - ask.created_at)}", ask.handling
    if nudge.why == "opened" and nudge.people == (handling.assignee,):
        title = f"{handling.assigned_by} handed this to {handling.assignee}"
    return Card(
        title=title,
        tone="attention",
        parts=(Part(text=ask.title),),
        footer=f"ask {ask.id} · Its buttons are above, or type asks.",
    )


def _owed(ask: Ask, audience: Audience, times: Times, now: datetime) -> Iterator[tuple[Why, str, datetime]]:
    """Each call that is yet to be made, and the first moment from now on that it may be."""
    if ask.ended or ask.seen_by or ask.covered_by or ask.handling.snoozed_until or not ask.policy.reminds:
        return
    called, repeated = _called(ask, "opened", "escalated"), _called(ask, "repeated")
    calls: list[tuple[Why, str, datetime]] = []
    for name in audience.first(ask):
        if name not in called:
            calls.append(("opened", name, now))
        elif times.repeat_seconds and name not in repeated:
            calls.append(("repeated", name, called[name] + timedelta(seconds=times.repeat_seconds)))
    if times.escalate_seconds:
        at = _start(ask) + timedelta(seconds=times.escalate_seconds)
        calls += [("escalated", name, at) for name in audience.next(ask) if name not in called]
    yield from ((why, name, audience.reachable(name, max(at, now))) for why, name, at in calls)


def _start(ask: Ask) -> datetime:
    return ask.handling.since or ask.created_at


def _nudges(ask: Ask) -> list[Nudge]:
    """The nudges since it was last handed over or snoozed, after which it calls people as if new."""
    return [nudge for nudge in ask.nudges if nudge.at >= _start(ask)]


def _called(ask: Ask, *whys: Why) -> dict[str, datetime]:
    return {name: n.at for n in _nudges(ask) if n.why in whys for name in n.people or (_ANYONE,)}


def _nudge(why: Why, names: list[str], at: datetime) -> Nudge:
    return Nudge(why=why, people=tuple(name for name in names if name != _ANYONE), at=at)
