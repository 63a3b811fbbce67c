"""Approving several merge requests with one click, and only as they were shown."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import accumulate

from pinard_core.model.asks import Ask
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.commands import Command
from pinard_core.model.covering import has_room
from pinard_core.model.errors import UsageError
from pinard_core.model.flags import masked
from pinard_core.model.names import digest
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, plural

KIND = "needs_approval"
# Of a card, besides its lines.
_FRAME_CHARACTERS = 300
# Whoever has left a card for longer will not look at it again unless called.
_FRESH = timedelta(minutes=15)


class ApproveMerges(Command):
    verb = "merges"
    role = Role.APPROVER

    # From a listing: see `mark`.
    mark: str

    @property
    def gist(self) -> str:
        return f"approve {self.mark}"


def line(session: Session) -> str:
    """What a shared card says of one merge request. Warnings come first."""
    request = session.merge_request
    assert request
    found = request.inspection.flags if request.inspection else ()
    warnings = [flag.name for flag in found]
    warnings += ["No checks ran"] * request.seen.pipeline.missing
    warnings += ["Changes requested"] * bool(request.seen.objectors)
    facts = (
        f"⚠ {', '.join(warnings)}" if warnings else "",
        clip(masked(session.title), 40),
        f"{request.seen.head[:8]} into {session.target}",
        f"takes {request.quorum.count} approvers" if request.quorum.count > 1 else "",
    )
    return " · ".join(filter(None, facts))


def mark(ask: Ask) -> int:
    """Rises with each new or changed line, so a listing's highest mark names exactly what it showed."""
    return int(ask.about.get("mark", 0))


def waiting(asks: Iterable[Ask]) -> list[Ask]:
    return sorted((ask for ask in asks if ask.kind == KIND), key=mark)


def shown_up_to(asks: Iterable[Ask], given: str) -> list[Ask]:
    found, given = waiting(asks), given.strip()
    # A mistyped number could take in what nobody has seen.
    number = given.partition("-")[0]
    if not (number.isascii() and number.isdigit() and len(number) < 25 and given == _written(int(number))):
        raise UsageError(f"'{clip(given, 40)}' is not a listing's mark. Type merges for a new one.")
    return [ask for ask in found if mark(ask) <= int(number)]


def listing_mark(shown: list[Ask]) -> str:
    return _written(mark(shown[-1]))


def _written(number: int) -> str:
    return f"{number}-{digest(str(number), 4)}"


def said_of(ask: Ask) -> str:
    return ask.about.get("line", ask.title)


def listing_card(asks: Iterable[Ask], room: int) -> Card:
    """As many as fit: a card that was cut short would hide what its button approves."""
    if not (found := waiting(asks)):
        return Card(title="No merge request waits for approval.")
    lines = [f"{ask.session}: {said_of(ask)}" for ask in found]
    fitting = sum(end <= room - _FRAME_CHARACTERS for end in accumulate(len(text) + 1 for text in lines))
    shown = found[: max(fitting, 1)]
    label = f"Approve and merge all {len(shown)}" if len(shown) > 1 else "Approve and merge"
    more = f"{len(found) - len(shown)} more wait, and are not included." if found != shown else ""
    return Card(
        title=f"{plural(len(shown), 'merge request')} ready",
        tone="attention",
        parts=(Part(text="\n".join(lines[: len(shown)])),),
        buttons=(Button(label=label, action=f"merges:{listing_mark(shown)}", tone="good"),),
        footer=more,
    )


def lead_for(ask: Ask, live: Iterable[Ask], now: datetime) -> Ask | None:
    """A recent card that called the same people, for the same project and approvers."""

    def likeness(one: Ask) -> object:
        return one.vigne, one.about.get("people"), [nudge.people for nudge in one.nudges[:1]]

    others = (one for one in waiting(live) if one.id != ask.id and now - one.created_at < _FRESH)
    return next((one for one in others if has_room(one) and likeness(one) == likeness(ask)), None)
