"""Taking a session over: the command, the record, what is refused, and what is said."""

from typing import Literal

from pinard_core.model.cards import Card, Part
from pinard_core.model.commands import SessionCommand
from pinard_core.model.errors import Refused
from pinard_core.model.messages import InboxMessage
from pinard_core.model.record import UnderWay
from pinard_core.model.sessions import Session
from pinard_core.model.text import first_few, headline, plural
from pinard_core.model.workspaces.rewinds import Moved
from pinard_core.model.workspaces.takeovers import branch_for


class Checkout(SessionCommand):
    verb = "checkout"

    # The top folder of the person's clone.
    clone: str = ""
    back: bool = False
    # With `back`: as `Transfer.state`, and the message for the agent.
    state: str = ""
    text: str = ""

    @property
    def gist(self) -> str:
        return f"--back {headline(self.text)}" if self.back else self.clone


class Takeover(UnderWay):
    """A session's latest takeover."""

    table = "takeovers"

    # Only `held` waits for the person. In the others, the daemon is carrying out `command`.
    stage: Literal["taking", "held", "returning"] = "taking"
    command: str
    by: str
    clone: str
    # As in `Transfer`.
    taken: str = ""
    state: str = ""
    note: str = ""
    # The last state that reached the workspace, in this takeover or an earlier one.
    handed_back: str = ""
    # What came of `command`, for people.
    outcome: str = ""
    refused: bool = False

    @property
    def settled(self) -> bool:
        return self.over or self.stage == "held"

    @property
    def sentence(self) -> str:
        """Why the session waits. It differs at each stage."""
        return {
            "taking": f"{self.by} is taking it over.",
            "held": f"{self.by} has taken it over, on {branch_for(self.id)} in {self.clone}. "
            f"`pinard checkout {self.id} --back` hands it back.",
            "returning": f"{self.by} is handing it back.",
        }[self.stage]


def check_takeable(session: Session) -> None:
    if session.conducts:
        raise Refused(f"{session.id} is a conductor, and has no repository.")
    if session.reads_only:
        raise Refused(f"{session.id} is waiting for Start on its plan, so it cannot be taken over yet.")
    if session.ending or session.ended:
        raise Refused(f"{session.id} has ended. Bring it back first: restore {session.id}")
    if session.host:
        raise Refused(
            f"{session.id} runs on the host {session.host}, and only sessions on the server's machine can be "
            f"taken over. Interrupt it, `commit` what it has left, and work on {session.branch} from the "
            "forge. The agent gets what you push there with its next message."
        )
    if not session.launch:
        raise Refused(f"{session.id} has not started, so it has no work yet.")


def check_returnable(session: Session, takeover: Takeover | None) -> Takeover:
    """The takeover to end. It is over if that has happened already."""
    if not takeover or (takeover.over and not takeover.taken):
        raise Refused(f"Nobody has taken over {session.id}, so there is nothing to hand back.")
    if takeover.refused if takeover.over else session.ending:
        raise Refused(after_the_end(takeover))
    return takeover


def after_the_end(takeover: Takeover) -> str:
    id = takeover.id
    return (
        f"{id} ended while {takeover.by} had it. What is on {branch_for(id)} in {takeover.clone} stays "
        f"there. To deliver it: `pinard restore {id}`, then `pinard checkout {id}`, then hand it back."
    )


def returned_card(by: str, moved: Moved | None) -> Card:
    if not (moved and moved.kept):
        return Card(title=f"{by} handed the session back, with no change.")
    work, lines = moved.work, [f"The branch is at {moved.commit[:8]}, and the agent is told what changed."]
    if work.push_error:
        lines.append(f"It is not pushed yet. {work.push_error}")
    if work.uncommitted:
        lines.append(
            f"Uncommitted, and so not in the merge request: {', '.join(first_few(work.uncommitted, 10))}."
        )
    parts = [Part(text="\n".join(lines))]
    if moved.files:
        label = f"{plural(moved.file_count, 'file')} changed"
        parts.append(Part(style="code", label=label, text="\n".join(moved.files)))
    return Card(title=f"{by} handed the session back.", parts=tuple(parts))


def carry_on(by: str) -> InboxMessage:
    """Starts the turn in which the agent hears of the changes."""
    return InboxMessage(
        message="The session is yours again. Finish whatever is left of the task. If nothing is, say so.",
        sender=by,
    )
