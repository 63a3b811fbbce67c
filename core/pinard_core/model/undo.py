"""Undo and redo: the commands, what they may not do, and what is said of them."""

from typing import ClassVar, Literal

from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.commands import SessionCommand
from pinard_core.model.errors import Refused
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Session, Work
from pinard_core.model.text import plural

Direction = Literal["undo", "redo"]

FILES_NAMED = 20


class Undo(SessionCommand):
    verb = "undo"


class Redo(SessionCommand):
    verb = "redo"


class Rewind(Stored):
    """A session's latest undo or redo. It has the session's id."""

    table: ClassVar[str] = "rewinds"

    command: str
    direction: Direction
    by: str
    over: bool = False

    @property
    def ended(self) -> bool:
        return self.over


class Moved(Record):
    """What a host did to a workspace."""

    work: Work
    # Where the branch is now.
    commit: str
    # The ref that holds the state that was left.
    kept: str
    # The first few of the files that changed.
    files: tuple[str, ...]
    file_count: int


def check_rest(session: Session, direction: Direction) -> None:
    if session.conducts:
        raise Refused(f"{session.id} is a conductor, and has no repository.")
    if session.ending or session.ended:
        raise Refused(f"{session.id} has ended. Bring it back first: restore {session.id}")
    if session.busy:
        raise in_a_turn(session, direction)
    if not session.last_turn:
        raise Refused(f"{session.id} has not ended a turn yet, so there is nothing to {direction}.")


def in_a_turn(session: Session, direction: Direction) -> Refused:
    return Refused(
        f"{session.id} is in the middle of a turn. Wait for its end or interrupt it, then {direction}."
    )


def merged(session: Session) -> Refused:
    return Refused(f"That work was merged into {session.target}. To take it back: revert {session.id}")


def noting_merge(session: Session) -> Session:
    request = session.merge_request
    if not request or request.seen.state != "merged" or request.seen.head in session.merged_heads:
        return session
    return session.but(merged_heads=(*session.merged_heads, *request.heads))


def unapproved(session: Session) -> Session:
    """People are asked again, about whatever the branch then has."""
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


def news(rewind: Rewind, moved: Moved) -> str:
    """For the agent, in front of its next message."""
    deed = (
        "undid the last turn that changed anything. Do not make those changes again unless you are asked to"
        if rewind.direction == "undo"
        else "took back an undo, so the work that it had removed is there again"
    )
    return (
        f"{rewind.by} {deed}. Your files and your branch, now at {moved.commit[:12]}, are not as you left "
        f"them: look before you edit. {plural(moved.file_count, 'file')} changed: {', '.join(moved.files)}"
    )


def moved_card(before: Session, session: Session, rewind: Rewind, moved: Moved) -> Card:
    undone = rewind.direction == "undo"
    lines = [f"The branch is at {moved.commit[:8]}. What the workspace had is kept at {moved.kept}."]
    if before.merge_request and not session.merge_request:
        lines.append("The merge request has no commit left, and is set aside until there is one.")
    elif session.merge_request and session.work.head != before.work.head:
        lines.append("The merge request follows, and needs a new approval.")
    if undone and not moved.file_count and session.work.head == before.work.head:
        lines.append("That turn changed no file of the agent's own. Undo again to take back the one before.")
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
