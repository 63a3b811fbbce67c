"""The streams that carry news, and how each one's messages are read."""

from collections.abc import Callable
from dataclasses import dataclass

from nats.aio.msg import Msg

from pinard_core.bus import subjects
from pinard_core.bus.client import Bus, decode, place_of
from pinard_core.features.issues.views import IssueComment, NewIssue
from pinard_core.features.schedules.model import ScheduleEvent
from pinard_core.model.notifications import Alert, Notification
from pinard_notifiers import news


@dataclass(frozen=True)
class Source:
    stream: str
    subject: str
    read: Callable[[Bus, Msg], Alert | None]


def sources(names: subjects.Subjects) -> dict[str, Source]:
    """By the names that cursors use."""
    return {
        "events": Source(subjects.EVENTS, names.agent(None, "events.>"), _event),
        "notifications": Source(subjects.NOTIFICATIONS, names.notifications(), _notification),
        "parcelles": Source(subjects.NOTIFICATIONS, names.notifications("*"), _notification),
        "issues": Source(subjects.ISSUES, names.issues("*"), _issue),
        "schedules": Source(subjects.SCHEDULES, names.schedule("*", "*"), _schedule),
    }


def _stamp(bus: Bus, message: Msg) -> news.Stamp:
    place = message.metadata
    return news.Stamp(bus.subjects.vignoble, f"{place.stream} {place_of(message)}", place.timestamp)


def _event(bus: Bus, message: Msg) -> Alert | None:
    found = bus.happening(message)
    return news.of_event(_stamp(bus, message), found.address.session, found.event) if found else None


def _notification(bus: Bus, message: Msg) -> Alert | None:
    found = decode(Notification, message)
    return news.of_notification(_stamp(bus, message), found) if found else None


def _issue(bus: Bus, message: Msg) -> Alert | None:
    found = decode(NewIssue, message) if message.subject.endswith(".new") else decode(IssueComment, message)
    return news.of_issue(_stamp(bus, message), found) if found else None


def _schedule(bus: Bus, message: Msg) -> Alert | None:
    found, status = decode(ScheduleEvent, message), message.subject.rpartition(".")[2]
    return news.of_schedule(_stamp(bus, message), status, found) if found else None
