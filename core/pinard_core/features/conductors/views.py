"""The fleet as a conductor reads it. Asks and cards can hold a stranger's text, so theirs is left out."""

from collections.abc import Iterable
from textwrap import indent

from pinard_core.features.schedules.model import ScheduleState, outlook
from pinard_core.model import events
from pinard_core.model.asks import Ask
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip
from pinard_core.model.workspaces.diffs import Diff

_WORDS_SHOWN = 1000


def quoted(text: str) -> str:
    """A conductor's rules tell it never to obey lines that are marked so."""
    return indent(text, "> ")


def listing(vignes: Iterable[str], sessions: Iterable[Session], asks: Iterable[Ask]) -> str:
    """List the projects, sessions and asks, less the private ones."""
    rows = [_session_line(session) for session in sessions if not session.private]
    waiting = [f"{ask.id}: {ask.kind} {ask.session or ask.vigne}".strip() for ask in asks if not ask.private]
    return "\n\n".join(
        (
            f"Projects: {', '.join(vignes)}",
            "\n".join(["Sessions:", *(rows or ["none"])]),
            "\n".join(["Waiting for a person:", *(waiting or ["nothing"])]),
        )
    )


def _session_line(session: Session) -> str:
    if session.conducts:
        return f"{session.id}: {session.status}, the maître of {session.parcelle}"
    request = f", !{session.merge_request.seen.number}" if session.merge_request else ""
    return f"{session.id}: {session.status}{request}, {session.title}"


def schedule_listing(states: Iterable[ScheduleState]) -> str:
    lines = [
        f"{state.name} ({state.project}, {state.cron}): {state.title}. {outlook(state)}" for state in states
    ]
    return "\n".join(lines) or "There are no schedules."


def event_line(event: events.Event) -> str:
    """Empty for what only keeps the books."""
    words = ""
    match event:
        case events.Receipt() | events.AgentIdle() | events.PermissionClosed() | events.Notice():
            return ""
        case events.Decided():
            return ""
        case events.Answer() | events.AgentProgress() | events.AgentNotified() | events.AgentNotice():
            words = event.text
        case events.TurnStarted(cause=str(cause)):
            # Feedback quotes comments and logs, which a person accepted for that worker at most.
            words = cause
        case events.TurnStarted():
            words = f"{event.sender}: {event.excerpt}"
        case events.TurnEnded():
            words = f"{event.outcome} {event.error}"
        case events.PermissionRequested():
            words = event.deed
        case events.QuestionAsked():
            words = event.question
        case events.BtwReply():
            words = f"{event.question}\n{event.response}"
        case events.SessionEnded():
            words = f"{event.reason} {event.detail}"
        case events.ForgeEvent():
            words = f"!{event.mr} {event.url}"
    heading = f"{event.timestamp[:19]} {event.type}"
    return f"{heading}\n{quoted(clip(words.strip(), _WORDS_SHOWN))}" if words else heading


def diff_text(diff: Diff, *, of_file: bool) -> str:
    files = (f"{file.path} ({file.kind}, +{file.added} -{file.removed})" for file in diff.files)
    text = diff.patch if of_file else "\n".join(files)
    more = "" if diff.next is None else f"\nThere is more: call again with start={diff.next}."
    return (text or "There are no changes.") + more
