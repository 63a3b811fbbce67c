"""Pinard's own lines in a description: where the work was talked about, and who approved it."""

from pinard_core.model.forge import Approval
from pinard_core.model.names import digest
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session

# Where in the notes a bot leaves a `ThreadLink` for the daemon.
LINKS = "thread-links"


class ThreadLink(Record):
    session: str
    surface: str
    url: str


def authority(approval: Approval) -> str:
    if approval.by_reaction:
        return "Merged by the `merge` reaction, with nobody's approval."
    return f"Approved by {approval.by}."


def credits_of(session: Session) -> str:
    """Pinard's lines for a description. A merge request that it opened already says who asked."""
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
    # The local forge has no descriptions.
    if not (request and session.push_url) or request.untracked or mark_of(session) == session.described:
        return None
    return request.seen.number, credits_of(session)
