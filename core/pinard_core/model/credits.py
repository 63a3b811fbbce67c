"""What Pinard keeps up to date in a merge request's description: who approved, and the thread."""

from pinard_core.model.names import digest
from pinard_core.model.record import Record
from pinard_core.model.review_words import authority
from pinard_core.model.sessions import Session

# Where in the notes a bot leaves a `ThreadLink` for the daemon.
LINKS = "thread-links"


class ThreadLink(Record):
    session: str
    surface: str
    url: str


def credits_of(session: Session) -> str:
    """One that Pinard opened says who asked from the start."""
    if not (request := session.merge_request):
        return ""
    lines = session.thread_lines
    if session.adopted:
        lines.insert(0, f"Looked after for {session.started_by}, in the Pinard session {session.id}.")
    if approval := request.approval:
        lines.append(f"{authority(approval)} Commit: {approval.commit[:12]}")
    elif request.votes:
        lines.append(f"Approved so far by {', '.join(request.votes)}. Commit: {request.seen.head[:12]}")
    return "\n\n".join(lines)


def mark_of(session: Session) -> str:
    """What `Session.described` is when the description is up to date."""
    request, text = session.merge_request, credits_of(session)
    return digest(f"{request.seen.number} {text}", 12) if request and text else ""


def owed(session: Session) -> tuple[int, str] | None:
    """The merge request and the text for it, unless that is written."""
    request = session.merge_request
    if not request or request.untracked or mark_of(session) == session.described:
        return None
    return request.seen.number, credits_of(session)
