"""Approving several merge requests with one click, only as they were shown, and merging them in turn."""

from collections.abc import Collection, Iterable
from itertools import accumulate
from typing import Literal

from pinard_core.features.merges.model.flags import masked
from pinard_core.features.merges.model.merge_state import is_watched
from pinard_core.model.asks import Ask, Details, Lines
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.commands import Command
from pinard_core.model.errors import UsageError
from pinard_core.model.forge import Checks
from pinard_core.model.names import digest
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, plural

MERGE_CARD = "needs_approval"
# Of a card and of each entry, besides their text.
_FRAME_CHARACTERS = 300
_PART_CHARACTERS = 10
_MOST_SHOWN = 20


class EvidenceStates(Details):
    new_tests: str = "none"
    review: str = "none"


class MergeCard(EvidenceStates):
    """The details of the ask to approve a merge."""

    commit: str
    target: str
    # See `merge_state.shown`. The first release did not record it.
    shown: str = ""
    # For a listing: what it says of this merge request, the files, and its place. See `mark`.
    line: str
    files: Lines = ()
    mark: int


class ApproveMerges(Command):
    verb = "merges"

    # From a listing: see `mark`.
    mark: str

    @property
    def gist(self) -> str:
        return f"approve {self.mark}"


def line(session: Session) -> str:
    """What a listing says of one merge request. Warnings come first."""
    request = session.request
    found = request.inspection.flags if request.inspection else ()
    evidence = (part for each in request.evidence_now.values() if not each.warning for part in each.parts)
    doubts = (part.label for part in evidence if "⚠" in part.text)
    warned = [*(flag.name for flag in found), *request.warned, *doubts]
    facts = (
        f"⚠ {', '.join(warned)}" if warned else "",
        clip(masked(session.title), 40),
        f"{request.seen.head[:8]} into {session.target}",
        f"takes {request.quorum.count} approvers" if request.quorum.count > 1 else "",
        *request.seen.blockers,
    )
    return " · ".join(filter(None, facts))


def mark(ask: Ask) -> int:
    """A number that rises with each new or changed line, so a listing's highest names all that it showed."""
    return MergeCard.of(ask).mark


def waiting(asks: Iterable[Ask]) -> list[Ask]:
    """The cards that a listing shows and approves. Anyone may ask for one, so it has no private session's."""
    return sorted((ask for ask in asks if ask.kind == MERGE_CARD and not ask.private), key=mark)


def unlisted(asks: Iterable[Ask]) -> str:
    count = sum(ask.kind == MERGE_CARD and ask.private for ask in asks)
    return f"Not listed: {count} from private places. Approve each on its own card." if count else ""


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
    return MergeCard.of(ask).line


def files_of(ask: Ask) -> list[str]:
    return list(MergeCard.of(ask).files)


def entry(ask: Ask, *, with_id: bool = True) -> str:
    """One merge request in a listing, with the files that its own card shows."""
    return "\n  ".join((f"{ask.session if with_id else ask.vigne}: {said_of(ask)}", *files_of(ask)))


def listing_card(asks: Collection[Ask], room: int) -> Card:
    """A listing of as many as fit: a card that was cut short would hide what its button approves."""
    if not (found := waiting(asks)):
        return Card(title=unlisted(asks) or "No merge request waits for approval.")
    parts = [Part(style="code", text=entry(ask, with_id=False)) for ask in found]
    ends = accumulate(len(part.text) + _PART_CHARACTERS for part in parts[:_MOST_SHOWN])
    if not (shown := found[: sum(end <= room - _FRAME_CHARACTERS for end in ends)]):
        return Card(title=f"“{found[0].called}” is too large for a listing. Approve it on its own card.")
    label = f"Approve and merge all {len(shown)}" if len(shown) > 1 else "Approve and merge"
    more = f"{len(found) - len(shown)} more wait, and are not included." if found != shown else ""
    return Card(
        title=f"{plural(len(shown), 'merge request')} ready",
        tone="attention",
        parts=tuple(parts[: len(shown)]),
        buttons=(Button(label=label, action=f"merges:{listing_mark(shown)}", tone="good"),),
        footer=f"{more} {unlisted(asks)}".strip(),
    )


class Place(Record):
    session: str
    number: int
    commit: str


class MergeRun(Stored):
    table = "merge_runs"
    collected = True

    vigne: str
    waiting: tuple[Place, ...]
    merged: tuple[str, ...] = ()

    @property
    def ended(self) -> bool:
        return not self.waiting

    @property
    def sessions_needed(self) -> list[str]:
        return [place.session for place in self.waiting]


class Verdict(Record):
    state: Literal["merging", "merged", "stopped"]
    why: str = ""
    # With `stopped`: it merged first.
    landed: bool = False


def verdict(place: Place, session: Session) -> Verdict:
    """How the merge whose turn it is has gone."""
    request = session.merge_request
    if not request or request.seen.number != place.number:
        return Verdict(state="stopped", why="it has another merge request now")
    seen = request.seen
    if seen.state == "merged":
        after = seen.target_pipeline.checks if seen.target_pipeline else Checks.RUNNING
        if after is Checks.FAILED:
            return Verdict(state="stopped", why=f"{session.target} failed after its merge", landed=True)
        return Verdict(state="merging" if after is Checks.RUNNING and is_watched(session) else "merged")
    causes = {
        "it was closed, or its session ended": seen.state == "closed" or not is_watched(session),
        f"it conflicts with {session.target}": seen.conflict,
        "its checks failed": seen.pipeline.checks is Checks.FAILED,
        "its checks could not be run": seen.pipeline.blocked,
        "it has a newer commit": seen.head != (request.approval or place).commit,
        request.refusal.rstrip(".") or "its approval no longer holds": not request.approval,
    }
    why = next((cause for cause, holds in causes.items() if holds), "")
    return Verdict(state="stopped" if why else "merging", why=why)


def stop_notice(run: MergeRun, stop: Verdict) -> str:
    first, *left = (place.session for place in run.waiting)
    merged = (*run.merged, first) if stop.landed else run.merged
    rest = f"Left, to be approved again: {', '.join(left)}." if left else "None is left."
    what = f"The merges of {run.vigne} stopped at {first}: {stop.why}."
    return f"{what} Merged: {', '.join(merged) or 'none'}. {rest}"
