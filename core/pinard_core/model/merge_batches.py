"""Approving several merge requests with one click, and only as they were shown."""

from collections.abc import Iterable
from itertools import accumulate

from pinard_core.model.asks import Ask
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.commands import Command
from pinard_core.model.errors import UsageError
from pinard_core.model.flags import masked
from pinard_core.model.names import digest
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, plural

KIND = "needs_approval"
# Of a card and of each entry, besides their text.
_FRAME_CHARACTERS = 300
_PART_CHARACTERS = 10
_MOST_SHOWN = 20


class ApproveMerges(Command):
    verb = "merges"
    role = Role.APPROVER

    # From a listing: see `mark`.
    mark: str

    @property
    def gist(self) -> str:
        return f"approve {self.mark}"


def line(session: Session) -> str:
    """What a listing says of one merge request. Warnings come first."""
    request = session.merge_request
    assert request
    found = request.inspection.flags if request.inspection else ()
    warned = [*(flag.name for flag in found), *request.warned]
    facts = (
        f"⚠ {', '.join(warned)}" if warned else "",
        clip(masked(session.title), 40),
        f"{request.seen.head[:8]} into {session.target}",
        f"takes {request.quorum.count} approvers" if request.quorum.count > 1 else "",
        *request.seen.blockers,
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


def files_of(ask: Ask) -> list[str]:
    return ask.about.get("files", "").splitlines()


def entry(ask: Ask) -> str:
    """One merge request in a listing, with the files that its own card shows."""
    return "\n  ".join((f"{ask.session}: {said_of(ask)}", *files_of(ask)))


def listing_card(asks: Iterable[Ask], room: int) -> Card:
    """As many as fit: a card that was cut short would hide what its button approves."""
    if not (found := waiting(asks)):
        return Card(title="No merge request waits for approval.")
    parts = [Part(style="code", text=entry(ask)) for ask in found]
    ends = accumulate(len(part.text) + _PART_CHARACTERS for part in parts[:_MOST_SHOWN])
    if not (shown := found[: sum(end <= room - _FRAME_CHARACTERS for end in ends)]):
        return Card(title=f"{found[0].session} is too large for a listing. Approve it on its own card.")
    label = f"Approve and merge all {len(shown)}" if len(shown) > 1 else "Approve and merge"
    more = f"{len(found) - len(shown)} more wait, and are not included." if found != shown else ""
    return Card(
        title=f"{plural(len(shown), 'merge request')} ready",
        tone="attention",
        parts=tuple(parts[: len(shown)]),
        buttons=(Button(label=label, action=f"merges:{listing_mark(shown)}", tone="good"),),
        footer=more,
    )
