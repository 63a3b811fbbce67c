"""The needs-me queue: the open asks, by how much work waits behind each, as one person sees them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from pinard_core.features.plans.model import Plan, awaited
from pinard_core.model.asks import Ask
from pinard_core.model.reminders import can_decide, spares
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural

Standing = Literal["yours", "others", "snoozed"]
_STANDINGS: tuple[Standing, ...] = ("yours", "others", "snoozed")
# Their session goes on whatever the answer.
_HOLDING_NOTHING = ("schedule_spawned", "rule", "collision")
_SHARED_HOLDS = {"shared_budget": "budget"}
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

    @property
    def unblocks(self) -> int:
        return len(self.waiting) + len(self.behind) + self.planned

    @property
    def why(self) -> str:
        if self.planned:
            return f"Starts {plural(self.planned, 'session')}."
        if not self.waiting:
            return "No session waits for it."
        later = f", then {_some(self.behind)}" if self.behind else ""
        return f"Unblocks {plural(self.unblocks, 'session')}: {_some(self.waiting)}{later}."


def queue(asks: Collection[Ask], sessions: Mapping[str, Session], actor: Actor | None) -> list[Entry]:
    """Given the live records. The person's own come first. With no actor, every ask is somebody's own."""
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
            entries.append(Entry(ask, _standing(ask, actor), tuple(waiting), tuple(behind), _planned(ask)))
    return sorted(entries, key=lambda entry: _rank(entry, actor))


def yours(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.standing == "yours"]


def nothing_for_you(entries: Collection[Entry]) -> str:
    """For someone who has no entry of their own."""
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
    """An ask about many sessions names them, unless they share a hold."""
    if ask.kind in _HOLDING_NOTHING:
        return []
    named = {ask.session, *ask.about.get("sessions", "").split()}
    hold = _SHARED_HOLDS.get(ask.kind)
    return [id for id, session in sessions.items() if id in named or hold in session.holds]


def _reached(starts: Iterable[str], followers: Mapping[str, list[str]]) -> set[str]:
    reached, edge = set[str](), set(starts)
    while edge:
        reached |= edge
        edge = {then for first in edge for then in followers.get(first, ())} - reached
    return reached


def _planned(ask: Ask) -> int:
    return len(Plan.model_validate_json(ask.about["plan"]).steps) if ask.kind == "plan" else 0


def _some(names: tuple[str, ...]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
