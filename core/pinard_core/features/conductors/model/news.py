"""What a conductor hears of each event, and when the news that waits becomes a turn.

Text is taken only from the fields named here. Issues and comments are told by number alone, because anyone
can write them.
"""

from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import ClassVar

from pinard_core.features.conductors.model.authority import SURFACE
from pinard_core.features.issues.views import IssueComment, NewIssue
from pinard_core.features.outages.model import is_outage
from pinard_core.features.schedules.model import ScheduleEvent
from pinard_core.model import events
from pinard_core.model.notifications import Notification
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Session, names_conductor
from pinard_core.model.text import clip, plural, printable

MOST_ITEMS = 30
_MOST_ROWS = 40


class Item(Record):
    text: str
    # Otherwise it waits, as background for the next one that does.
    wakes: bool = False


class PendingNews(Stored):
    """The news that waits for one conductor, whose id it has."""

    table: ClassVar[str] = "hearings"

    items: tuple[Item, ...] = ()
    left_out: int = 0
    # When the first item came that starts a turn.
    since: datetime | None = None
    # By stream, the last message kept. Only that one can come again, as consumers give one at a time.
    last: dict[str, int] = {}

    @property
    def sessions_needed(self) -> list[str]:
        return [self.id]


def heard(hearing: PendingNews, item: Item, stream: str, sequence: int, now: datetime) -> PendingNews:
    if hearing.last.get(stream) == sequence:
        return hearing
    items = [*hearing.items, item]
    if full := len(items) > MOST_ITEMS:
        items.remove(next((old for old in items if not old.wakes), items[0]))
    return hearing.but(
        items=tuple(items),
        left_out=hearing.left_out + full,
        since=hearing.since or (now if item.wakes else None),
        last=hearing.last | {stream: sequence},
    )


def due(hearing: PendingNews, batch_seconds: float) -> datetime | None:
    return hearing.since + timedelta(seconds=batch_seconds) if hearing.since else None


def told(hearing: PendingNews) -> PendingNews:
    return PendingNews(id=hearing.id, last=hearing.last)


def bulletin(hearing: PendingNews, conductor: Session, workers: Collection[Session]) -> str:
    sections = {
        "For your judgement": [item.text for item in hearing.items if item.wakes],
        "For background": [item.text for item in hearing.items if not item.wakes],
        "Left out": [plural(hearing.left_out, "older item")] if hearing.left_out else [],
        "Sessions now": _overview(conductor, [worker for worker in workers if not worker.private]),
    }
    parts = ("\n".join([f"## {title}", *lines]) for title, lines in sections.items() if lines)
    return "\n\n".join(["News from Pinard", *parts])


def _overview(conductor: Session, workers: Collection[Session]) -> list[str]:
    if conductor.post == "maitre":
        rows = [f"{s.id}: {s.status}" for s in workers if s.parcelle == conductor.parcelle]
    else:
        counts = Counter((s.parcelle, s.status) for s in workers)
        rows = [f"{parcelle}: {count} {status}" for (parcelle, status), count in sorted(counts.items())]
    more = [f"and {len(rows) - _MOST_ROWS} more"] if len(rows) > _MOST_ROWS else []
    return [*rows[:_MOST_ROWS], *more] or ["None."]


_QUOTED_CHARACTERS = 1000
_PRESSING = ("urgent", "action")
# By the event's type: its words, and whether it starts a turn. Workers are sent their own feedback.
_FROM_FORGE = {
    "mr_opened": ("opened its merge request", False),
    "pipeline_failed": ("failed its checks", False),
    "merge_conflict": ("has a conflict", False),
    "review_comment": ("got a review comment", False),
    "needs_approval": ("waits for a person's approval", False),
    "mr_merged": ("was merged", False),
    "auto_merged": ("was merged", False),
    "mr_closed": ("had its merge request closed, unmerged", True),
    "circuit_breaker": ("kept failing its checks, and is sent no more of them", True),
    "main_pipeline_failed": ("was merged, and the target branch's checks then failed", True),
    "tag_pipeline_failed": ("was merged, and a tag's checks then failed", True),
}


def of_session(session: Session, event: events.Event) -> Item | None:
    """A worker's event as a maître's news. Nothing that a conductor does is news, nor a kill's effects."""
    killed = "killed" in (session.ending, session.reason)
    if session.post != "worker" or session.private or killed or not (item := _of_worker(event)):
        return None
    return item.but(text=f"{session.id} {item.text}")


def _of_worker(event: events.Event) -> Item | None:
    match event:
        case events.TurnEnded() if is_outage(event.error):
            # Pinard tries that turn again by itself.
            return None
        case events.TurnEnded(outcome="failed"):
            return _item("had a turn fail.", event.error, wakes=True)
        case events.TurnEnded() if event.work.push_error:
            return _item("could not push.", event.work.push_error, wakes=True)
        case events.TurnEnded(outcome="finished"):
            # With no commit, the answer is the result, and whoever asked is the one who needs it.
            awaited = not event.work.head and event.origin is not None and event.origin.surface == SURFACE
            return _item("ended a turn.", event.summary, wakes=awaited)
        case events.QuestionAsked():
            return _item("asked the team a question.", event.question, wakes=True)
        case events.AgentNotified():
            return _item("notified the team.", event.text, wakes=event.priority in _PRESSING)
        case events.SessionEnded(reason="cannot_start"):
            return _item("could not start its agent.", event.detail, wakes=True)
        case events.SessionEnded(reason="agent_exited"):
            return _item("lost its agent.")
        case events.ForgeEvent() if event.type in _FROM_FORGE:
            words, wakes = _FROM_FORGE[event.type]
            return _item(f"{words} (!{event.mr}).", wakes=wakes)
    return None


def of_notification(notification: Notification) -> Item | None:
    message = notification.with_ids or notification.message
    # One by or about a session begins with its name.
    if names_conductor(message.partition(" ")[0].removesuffix(":")):
        return None
    words = f"A notification ({notification.priority}):"
    return _item(words, message, wakes=notification.priority in _PRESSING)


def of_issue(event: NewIssue | IssueComment) -> Item:
    """News of an issue. It never starts a turn: the daemon spawns for an issue, or asks a person."""
    action = "was assigned to Pinard" if isinstance(event, NewIssue) else "got a comment"
    return _item(f"Issue #{event.iid} of {event.project} {action}.")


def of_schedule(status: str, event: ScheduleEvent) -> Item:
    words = f"Schedule {event.schedule}: {status}."
    return _item(words, event.error or event.reason, wakes=status == "failed")


def _item(words: str, said: str = "", *, wakes: bool = False) -> Item:
    lines = printable(clip(said.strip(), _QUOTED_CHARACTERS)).splitlines()
    return Item(text="\n".join([words, *(f"> {line}" for line in lines)]), wakes=wakes)
