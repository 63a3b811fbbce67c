"""Undo and redo: the commands, what they may not do, and what is said of them."""

from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.commands import SessionCommand
from pinard_core.model.errors import Refused
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural
from pinard_core.model.workspaces.rewinds import Direction, Moved, Rewind, in_a_turn


class Undo(SessionCommand):
    verb = "undo"


class Redo(SessionCommand):
    verb = "redo"


def check_rest(session: Session, direction: Direction) -> None:
    if session.conducts:
        raise Refused(f"{session.id} is a conductor, and has no repository.")
    if session.ending or session.ended:
        raise Refused(f"{session.id} has ended. Bring it back first: restore {session.id}")
    if session.busy:
        raise in_a_turn(session, direction)
    if not session.last_turn:
        raise Refused(f"{session.id} has not ended a turn yet, so there is nothing to {direction}.")


def unapproved(session: Session) -> Session:
    """The session without its approval. People are asked again, about whatever the branch then has."""
    request = session.merge_request
    if not request or request.seen.state != "open":
        return session
    return session.but(merge_request=request.but(asked="", approval=None))


def after(session: Session, moved: Moved) -> Session:
    if moved.work.head == session.work.head:
        return session.but(work=moved.work)
    # The summary told of the work as it was.
    session = unapproved(session).but(work=moved.work, summary="")
    request = session.merge_request
    if request and request.seen.state == "open" and not moved.work.head:
        # A forge closes an emptied merge request, and watching that would end the session.
        return session.but(merge_request=None)
    return session


def moved_card(before: Session, session: Session, rewind: Rewind, moved: Moved) -> Card:
    undone = rewind.direction == "undo"
    lines = [f"The branch is at {moved.commit[:8]}. What the workspace had is kept at {moved.kept}."]
    if before.merge_request and not session.merge_request:
        lines.append("The merge request has no commit left, and is set aside until there is one.")
    elif session.merge_request and session.work.head != before.work.head:
        lines.append("The merge request follows, and needs a new approval.")
    if undone and not moved.file_count and session.work.head == before.work.head:
        lines.append("That turn changed no file of the agent's own. Undo again to take back the one before.")
    if moved.left_out:
        lines.append(moved.left_out)
    parts = [Part(text="\n".join(lines))]
    if moved.files:
        label = f"{plural(moved.file_count, 'file')} changed"
        parts.append(Part(style="code", label=label, text="\n".join(moved.files)))
    back = "redo" if undone else "undo"
    return Card(
        title=f"{rewind.by} {'undid a turn' if undone else 'took back an undo'}.",
        parts=tuple(parts),
        buttons=(Button(label=back.capitalize(), action=f"{back}:{session.id}"),),
        footer="The agent is told with its next message.",
    )


def refused_card(rewind: Rewind, reason: str) -> Card:
    return Card(title=f"Could not {rewind.direction}.", tone="bad", parts=(Part(text=reason),))
