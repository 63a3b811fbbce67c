"""What a conductor hears of each event, and which events need its judgement.

Text is taken only from the fields named here. Issues and comments are told by number alone, because anyone
can write them.
"""

from pinard_core.features.issues.views import IssueComment, NewIssue
from pinard_core.features.outages.model import is_outage
from pinard_core.features.schedules.model import ScheduleEvent
from pinard_core.model import events
from pinard_core.model.authority import SURFACE
from pinard_core.model.conductors import names_conductor
from pinard_core.model.hearing import Item
from pinard_core.model.notifications import Notification
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, printable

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
    """For a maître. Nothing that a conductor does is news, nor what follows from a kill."""
    killed = "killed" in (session.ending, session.reason)
    if session.conducts or killed or not (item := _of_worker(event)):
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
    # One by or about a session begins with its name.
    if names_conductor(notification.message.partition(" ")[0].removesuffix(":")):
        return None
    words = f"A notification ({notification.priority}):"
    return _item(words, notification.message, wakes=notification.priority in _PRESSING)


def of_issue(event: NewIssue | IssueComment) -> Item:
    """It never starts a turn: the daemon spawns for an issue, or asks a person."""
    deed = "was assigned to Pinard" if isinstance(event, NewIssue) else "got a comment"
    return _item(f"Issue #{event.iid} of {event.project} {deed}.")


def of_schedule(status: str, event: ScheduleEvent) -> Item:
    words = f"Schedule {event.schedule}: {status}."
    return _item(words, event.error or event.reason, wakes=status == "failed")


def _item(words: str, said: str = "", *, wakes: bool = False) -> Item:
    lines = printable(clip(said.strip(), _QUOTED_CHARACTERS)).splitlines()
    return Item(text="\n".join([words, *(f"> {line}" for line in lines)]), wakes=wakes)
