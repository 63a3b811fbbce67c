"""Turns what happened into alerts. `priorities()` says which of them are news, and how pressing."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pinard_core.config.schema import Config
from pinard_core.features.issues.views import IssueComment, NewIssue
from pinard_core.features.schedules.model import ScheduleEvent
from pinard_core.model.asks import Ask, kinds
from pinard_core.model.cards import Card, Part
from pinard_core.model.events import Event, ForgeEvent, Notice, ReviewComment, Told, TurnEnded
from pinard_core.model.names import digest
from pinard_core.model.notifications import TITLE_CHARACTERS, Alert, Notification, priorities
from pinard_core.model.sessions import Session, names_conductor

_NOTICES = {"bad": "session_failed", "attention": "session_warning"}
_TURNS = {"finished": "The agent finished its turn", "failed": "The agent's turn failed"}


class Stamp(NamedTuple):
    vignoble: str
    # Tells it from all else that happens in the vignoble.
    key: str
    at: datetime

    def alert(self, event: str, title: str, **fields: Any) -> Alert:
        id = digest(f"{self.vignoble} {self.key} {self.at.timestamp()}")
        fields = {"priority": priorities()[event]} | fields
        return Alert(id=id, event=event, at=self.at, title=title, vignoble=self.vignoble, **fields)


def of_event(stamp: Stamp, session: str, event: Event) -> Alert | None:
    about = {"vigne": event.project, "session": session}
    if Session.hides(session):
        return None
    if isinstance(event, TurnEnded) and event.outcome in _TURNS:
        if names_conductor(session) and event.outcome == "finished":
            return None
        text = event.error or event.summary
        return stamp.alert(f"turn_{event.outcome}", _TURNS[event.outcome], text=text, **about)
    if not isinstance(event, Told):
        return None
    card = event.card or Card()
    name = _NOTICES.get(card.tone, "") if isinstance(event, Notice) else event.type
    # An event that is named after a kind of ask comes with that ask, which is the news.
    if name not in priorities() or event.type in kinds():
        return None
    text = _text(card.parts) or (event.message if isinstance(event, ReviewComment) else "")
    url = event.url if isinstance(event, ForgeEvent) else ""
    return stamp.alert(name, card.title or name.replace("_", " ").capitalize(), text=text, url=url, **about)


def of_ask(vignoble: str, ask: Ask) -> list[Alert]:
    """An ask's alerts: its opening, then each reminder."""
    if ask.covered_by or not ask.policy.notifies:
        return []
    about = {"text": _text(ask.parts), "vigne": ask.vigne, "session": ask.session, "ask": ask.id}
    first = ask.nudges[0].people if ask.nudges else ()
    alerts = [Stamp(vignoble, ask.id, ask.created_at).alert(ask.kind, ask.title, people=first, **about)]
    for index, nudge in enumerate(ask.nudges[1:], start=1):
        escalated = nudge.why == "escalated"
        alerts.append(
            Stamp(vignoble, f"{ask.id} {index}", nudge.at).alert(
                ask.kind,
                f"{'Escalated' if escalated else 'Still waiting'}: {ask.title}",
                priority="urgent" if escalated else priorities()[ask.kind],
                people=nudge.people,
                # A first call that waited out quiet hours is a repeat to the target, which had the opening.
                reminder="escalated" if escalated else "repeated",
                **about,
            )
        )
    return alerts


def discreet(alert: Alert) -> Alert:
    """A private session's alert, which says what kind of thing happened and no more."""
    return alert.but(title=f"In a private session: {alert.event.replace('_', ' ')}", text="", url="")


def ranked(config: Config, alert: Alert) -> Alert:
    """The alert with the priority that its vigne's reactions give it. An escalation stays urgent."""
    priority = config.vignes.get(alert.vigne, config).reactions.priority(alert.event)
    return alert.but(priority=priority) if priority and alert.reminder != "escalated" else alert


def summing_up(waiting: Sequence[Alert]) -> Alert:
    """One in place of several about the same ask: the last, worded as an escalation if any is one."""
    chosen = max(reversed(waiting), key=lambda alert: alert.reminder == "escalated")
    people = dict.fromkeys(person for alert in waiting for person in alert.people)
    return chosen.but(id=waiting[-1].id, at=waiting[-1].at, people=tuple(people))


def of_notification(stamp: Stamp, notification: Notification) -> Alert:
    message = notification.message.strip()
    title, _, rest = message.partition("\n")
    # A title is cut short, so a long first line is given whole as well.
    text = message if len(title) > TITLE_CHARACTERS else rest
    return stamp.alert("notification", title, text=text, priority=notification.priority)


def of_issue(stamp: Stamp, event: NewIssue | IssueComment) -> Alert:
    if isinstance(event, NewIssue):
        title = f"Issue #{event.iid} was assigned: {event.title}"
        return stamp.alert("issue_new", title, text=event.description, url=event.url, vigne=event.project)
    title = f"{event.author} commented on issue #{event.iid}"
    return stamp.alert("issue_comment", title, text=event.message, vigne=event.project)


def of_schedule(stamp: Stamp, status: str, event: ScheduleEvent) -> Alert | None:
    """A run that was skipped or failed opens an ask, which is the news."""
    if not (action := {"spawned": "started a session", "completed": "finished a run"}.get(status)):
        return None
    title = f"The schedule {event.schedule} {action}"
    return stamp.alert(f"schedule_{status}", title, vigne=event.project, session=event.session)


def _text(parts: Iterable[Part]) -> str:
    return "\n".join(f"{part.label}: {part.text}" if part.label else part.text for part in parts)
