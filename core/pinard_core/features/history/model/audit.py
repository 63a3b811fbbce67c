"""Searching the audit log: what people type, which entries it means, and how they read."""

import re
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta

from pinard_core.config.durations import duration
from pinard_core.model.cards import Card, Part
from pinard_core.model.commands import AuditEntry, Query
from pinard_core.model.errors import UsageError
from pinard_core.model.names import pick
from pinard_core.model.record import Record
from pinard_core.model.roles import Actor, Role
from pinard_core.model.sessions import names_conductor
from pinard_core.model.text import clip

_KEYS = ("who", "action", "target", "surface", "since", "until", "limit")
_QUOTES = "\"'`“”‘’"
_TERM = re.compile(
    rf"(?:(?:--|[—–])({'|'.join(_KEYS)})[= ]|([a-z]+)=|({'|'.join(_KEYS)}):) *([\"“][^\"”]*[\"”]|\S*)|(\S+)",
    re.IGNORECASE,
)
MOST_IN_CHAT = 15


class AuditQuery(Query):
    verb = "audit"

    # As it was typed.
    text: str


class Filter(Record):
    who: str = ""
    action: str = ""
    target: str = ""
    surface: str = ""
    since: datetime | None = None
    until: datetime | None = None
    refused: bool = False
    words: tuple[str, ...] = ()
    # The latest so many.
    limit: int | None = None

    def takes(self, entry: AuditEntry) -> bool:
        # A conductor acts as "regisseur for lead".
        who = entry.who.lower()
        return (
            self.who.lower().removeprefix("@") in ("", who, *who.split(" for "))
            and self.action.lower() in ("", entry.action.lower())
            and self.surface.lower() in ("", entry.surface.lower())
            and self.target.lower() in entry.target.lower()
            and (self.since or entry.at) <= entry.at
            and (not self.until or entry.at < self.until)
            and (entry.refused or not self.refused)
            and all(word.lower() in " ".join(cells(entry)).lower() for word in self.words)
        )

    def among(self, entries: Iterable[AuditEntry]) -> list[AuditEntry]:
        return list(deque(filter(self.takes, entries), self.limit))


def moment(typed: str, now: datetime) -> datetime:
    """Read a time as typed. One with no zone is in UTC, as the log is."""
    text = typed.strip().lower().removesuffix(" ago")
    try:
        if text in ("today", "yesterday"):
            return datetime.combine(now.date() - timedelta(days=text != "today"), time(), UTC)
        if re.match(r"\d{4}-", text):
            found = datetime.fromisoformat(text.upper())
            return found if found.tzinfo else found.replace(tzinfo=UTC)
        return now - duration(text)
    except (ValueError, OverflowError, UsageError):
        raise UsageError(
            f"'{clip(text, 40)}' is not a time. Try 2h, 3d, today, 2030-01-07 or 2030-01-07T09:30."
        ) from None


def typed_filter(text: str, now: datetime) -> Filter:
    """Read a search as typed in chat: `who=sam`, `who:sam` and `--who sam` are the same."""
    if len(text) > 500:
        raise UsageError("A search of the log has at most 500 characters.")
    found = Filter(limit=MOST_IN_CHAT)
    for *names, value, word in _TERM.findall(text):
        if word.lower().strip("-—–.") == "refused":
            found = found.but(refused=True)
        elif word:
            found = found.but(words=(*found.words, word.strip(_QUOTES + ",@")))
        else:
            key = pick("filter", "".join(names), _KEYS)
            found = found.but(**{key: _value(key, value.strip(_QUOTES + ","), now)})
    return found


def _value(key: str, typed: str, now: datetime) -> object:
    if not typed:
        raise UsageError(f"{key}= needs a value after it.")
    if key != "limit":
        return moment(typed, now) if key in ("since", "until") else typed
    if not (typed.isdecimal() and 1 <= int(typed) <= MOST_IN_CHAT):
        raise UsageError(f"The limit in chat is from 1 to {MOST_IN_CHAT}. `pinard audit` has none.")
    return int(typed)


def as_seen_by(actor: Actor, entry: AuditEntry) -> AuditEntry:
    """The entry as they may see it. Words in private, or with a conductor, are for author and admins."""
    people = entry.who.split(" for ")
    private = entry.private or names_conductor(entry.target) or names_conductor(people[0])
    return (
        entry.but(detail="") if private and actor.name not in people and not actor.may(Role.ADMIN) else entry
    )


def cells(entry: AuditEntry) -> tuple[str, ...]:
    action = f"{entry.action} (refused)" if entry.refused else entry.action
    return f"{entry.at:%Y-%m-%d %H:%M:%S}", entry.who, entry.surface, action, entry.target, entry.detail


def audit_card(entries: list[AuditEntry]) -> Card:
    # One line each, so that nobody's text can pose as another entry.
    lines = [clip(" ".join(" · ".join(filter(None, cells(entry))).split()), 160) for entry in entries]
    return Card(
        title="Who did what",
        parts=(Part(text="\n".join(lines) or "No entry matches."),),
        footer="The latest entries, in UTC. Type help audit to narrow them.",
    )
