"""Which change a Diff tab shows, and what may be said of it and done about it."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from pinard_bot.web.pages.markup import session_path
from pinard_core.features.merges.model.batches import MERGE_CARD, MergeCard
from pinard_core.features.merges.model.flags import SECRET
from pinard_core.model.asks import Ask
from pinard_core.model.forge import Flag, MergeRequest, Note
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.diffs import DiffPart

WORK = "work"
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Shown(NamedTuple):
    """What a tab shows. It is fixed when the page opens: another commit takes another page."""

    session: str
    target: str
    # Empty: the work as it is now, committed or not, which nobody can approve.
    commit: str = ""
    # An earlier commit, if only the difference from that one is shown.
    since: str = ""

    @property
    def part(self) -> DiffPart:
        return DiffPart(head=self.commit, since=self.since)

    @property
    def address(self) -> str:
        query = {"commit": self.commit or WORK} | ({"since": self.since} if self.since else {})
        return f"{session_path(self.session, 'diff')}?{urlencode(query)}"


def shown_for(session: Session, query: Mapping[str, str]) -> Shown:
    """What an address asks for. By default that is the commit which would merge, if there is one."""
    named, since = query.get("commit", ""), query.get("since", "")
    commit = named if _COMMIT.fullmatch(named) else "" if named == WORK else proposed(session)
    earlier = since if commit and since != commit and _COMMIT.fullmatch(since) else ""
    return Shown(session.id, session.target, commit, earlier)


def proposed(session: Session) -> str:
    """The commit that its merge request would merge, or has merged."""
    request = session.merge_request
    return request.seen.head if request and request.seen.state != "closed" and not request.untracked else ""


def is_merged(session: Session) -> bool:
    return bool(session.merge_request and session.merge_request.seen.state == "merged")


def is_current(shown: Shown, session: Session) -> bool:
    return bool(shown.commit) and (shown.commit, shown.target) == (proposed(session), session.target)


def merge_ask(session: str, asks: Iterable[Ask]) -> Ask | None:
    return next((ask for ask in asks if (ask.kind, ask.session) == (MERGE_CARD, session)), None)


def ask_about(shown: Shown, asks: Iterable[Ask]) -> Ask | None:
    """The open ask to merge the commit on the screen, and no other."""
    if not (shown.commit and (ask := merge_ask(shown.session, asks))):
        return None
    card = MergeCard.of(ask)
    return ask if (card.commit, card.target) == (shown.commit, shown.target) else None


def changes_action(session: str, asks: Iterable[Ask]) -> str:
    """The action that takes a request for changes: the merge ask's own option, or else a message."""
    ask = merge_ask(session, asks)
    return f"decide:{ask.id}:changes" if ask else f"send:{session}"


def why_not_approvable(shown: Shown, session: Session) -> str:
    """Why no ask is open about the commit on the screen."""
    request = session.merge_request
    if not shown.commit:
        return "Work in progress, committed or not."
    if not (request and is_current(shown, session)):
        return "This is not what would merge now."
    if is_merged(session):
        return f"Merged into {session.target}."
    if request.approval:
        return f"Approved by {request.approval.by}."
    if request.change_request:
        return "The agent has a request for changes."
    if request.seen.conflict:
        return f"It conflicts with {session.target}."
    return "A second agent is reviewing it." if request.card_is_held else "Not yet ready to approve."


def notes_on(shown: Shown, session: Session) -> list[Note]:
    """What is known about the files and lines of the commit on the screen."""
    if not (shown.commit and (request := session.merge_request)):
        return []
    found = (note for each in request.evidence.values() if each.commit == shown.commit for note in each.notes)
    return [*found, *(_note(flag, place) for flag in _flags(request, shown.commit) for place in flag.places)]


def _flags(request: MergeRequest, commit: str) -> tuple[Flag, ...]:
    return request.inspection.flags if request.inspection and request.inspection.commit == commit else ()


def _note(flag: Flag, place: str) -> Note:
    path, _, line = place.rpartition(":")
    on_line = flag.name == SECRET and path and line.isdecimal()
    return Note(
        path=path if on_line else place,
        line=int(line) if on_line else 0,
        label=f"Deserves a look: {flag.name}",
        tone="attention",
    )
