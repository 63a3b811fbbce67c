"""The digest: what merged, what waits, what failed and what it cost, and when the daily one is due."""

from collections.abc import Callable, Collection, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from pinard_core.config.durations import span
from pinard_core.features.attention.model import Entry
from pinard_core.model.cards import Card, Part
from pinard_core.model.commands import Query
from pinard_core.model.forge import Checks
from pinard_core.model.privacy import direct_origin
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Session, State, Status
from pinard_core.model.text import headline

DAY = timedelta(days=1)
# After a longer gap the daily digest was probably off, and nobody wants all that history.
_LONGEST = timedelta(days=7)
_MOST_LINES = 10
_FAILURES = {
    Status.STUCK: "stuck",
    Status.CI_FAILED: "its checks failed",
    Status.CI_BLOCKED: "its checks have not run",
    Status.CIRCUIT_BREAKER: "its checks keep failing",
    Status.CONFLICT: "it has a conflict",
}


class ShowDigest(Query):
    verb = "digest"


class Digested(Stored):
    """The last daily digest. It is saved with the post, so a restart neither repeats nor loses one."""

    table = "digests"

    id: str = "daily"
    at: datetime
    # A session outlives its merge by a pipeline, so the next digest could find it again.
    merged: tuple[str, ...] = ()


class Line(Record):
    # Of the session or the ask.
    id: str
    title: str
    detail: str = ""


class Report(Record):
    since: datetime
    until: datetime
    merged: tuple[Line, ...]
    waiting: tuple[Line, ...]
    failed: tuple[Line, ...]
    cost: str


def report(
    sessions: Collection[Session],
    entries: Sequence[Entry],
    cost: str,
    period: tuple[datetime, datetime],
    redact: Callable[[str], str],
) -> Report:
    private = {session.id for session in sessions if session.private}
    private |= {entry.ask.id for entry in entries if direct_origin(entry.ask)}

    def line(id: str, title: str, detail: str, session: str = "") -> Line:
        # A digest is for everyone.
        title = "A private task" if private & {session, id} else title
        return Line(id=id, title=headline(redact(title)), detail=redact(detail))

    since, until = period
    recent = sorted((s for s in sessions if not s.ended or s.since >= since), key=lambda s: (s.since, s.id))
    return Report(
        since=since,
        until=until,
        merged=tuple(line(s.id, s.subject or s.task, _address(s)) for s in recent if s.merged),
        waiting=tuple(line(e.ask.id, e.ask.title, _wait(e, until), e.ask.session) for e in entries),
        failed=tuple(line(s.id, s.subject or s.task, why) for s in recent if (why := _failure(s))),
        cost=cost,
    )


def report_card(report: Report) -> Card:
    lists = {"Merged": report.merged, "Waiting for a person": report.waiting, "Failed": report.failed}
    parts = [Part(label=f"{label}: {len(lines)}", text=_listed(lines)) for label, lines in lists.items()]
    return Card(
        title=f"Digest of the last {span(report.until - report.since)}",
        parts=(*parts, Part(label="Cost", text=report.cost)),
        footer="To start on what waits, type: next" if report.waiting else "",
    )


def report_text(report: Report) -> str:
    card = report_card(report)
    parts = (f"{part.label}\n{part.text}".strip() for part in card.parts)
    return "\n\n".join(filter(None, (card.title, *parts, card.footer)))


def next_due(last: Digested | None, at: time, zone: tzinfo | None, now: datetime) -> datetime:
    """When the next digest is due, perhaps in the past. Each date has one, even if the time is changed."""
    day: date = now.astimezone(zone).date()
    if last:
        day = max(day, last.at.astimezone(zone).date() + DAY)
    return datetime.combine(day, at, zone).astimezone(UTC)


def start_of_daily(last: Digested | None, now: datetime) -> datetime:
    return max(last.at, now - _LONGEST) if last else now - DAY


def _address(session: Session) -> str:
    return session.merge_request.seen.url if session.merge_request else ""


def _wait(entry: Entry, now: datetime) -> str:
    facts = (span(now - entry.ask.created_at), f"unblocks {entry.unblocks}", entry.ask.handling.note)
    return " · ".join(filter(None, facts))


def _failure(session: Session) -> str:
    seen = session.merge_request.seen if session.merge_request else None
    if seen and seen.state == "merged":
        broke = seen.target_pipeline and seen.target_pipeline.checks is Checks.FAILED
        return f"the checks of {session.target} failed after its merge" if broke else ""
    if session.status in _FAILURES:
        return _FAILURES[session.status]
    if session.last_turn == "failed" and not session.busy:
        return "its last turn failed"
    if session.state is State.TERMINATED and seen and seen.pipeline.checks is Checks.FAILED:
        return "it ended with failed checks"
    return ""


def _listed(lines: Sequence[Line]) -> str:
    shown = [
        f"{line.id}: {line.title}" + (line.detail and f" ({line.detail})") for line in lines[:_MOST_LINES]
    ]
    more = len(lines) - len(shown)
    return "\n".join([*shown, *([f"And {more} more."] if more else [])])
