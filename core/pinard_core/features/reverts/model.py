"""Taking a merge back, by way of a session of its own."""

from pinard_core.model.commands import SessionCommand
from pinard_core.model.errors import Refused
from pinard_core.model.forge import Snapshot
from pinard_core.model.sessions import Origin, Session


class Revert(SessionCommand):
    verb = "revert"

    origin: Origin
    # From a card: the number of the merge request that it was about.
    number: str = ""


def merge_of(session: Session, number: str) -> Snapshot:
    seen = session.merge_request.seen if session.merge_request else None
    if number and (not seen or number != str(seen.number)):
        raise Refused(f"{session.id} has gone on since !{number}. Spawn an agent to revert that one.")
    if not seen or seen.state != "merged":
        raise Refused(f"{session.id} has no merge to revert. To take back a turn: undo {session.id}")
    return seen


def landing(session: Session, seen: Snapshot) -> str:
    """The commit for git to revert. Empty after an earlier merge, which git might take back too."""
    own = session.merge_request.heads if session.merge_request else ()
    return "" if set(session.merged_heads) - set(own) else seen.merged_as


def task(session: Session, seen: Snapshot) -> str:
    """The session's task and its commit's message. An agent reads it only if git cannot do the work alone."""
    landed = f", which landed as {seen.merged_as}" if seen.merged_as else ""
    return (
        f"Revert: {session.title if session.adopted else session.work_title}\n\n"
        f"Take back all that merge request !{seen.number} ({session.id}) brought into {session.target}, and "
        f"nothing else. Its last commit was {seen.head}{landed}."
    )
