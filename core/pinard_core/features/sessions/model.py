"""A session's messages: its task, an edit to one that waits, and the one that takes up a turn again."""

import textwrap

from pinard_core.model.commands import SessionCommand
from pinard_core.model.errors import Refused
from pinard_core.model.forge import MergeRequest
from pinard_core.model.messages import Attachment, InboxMessage
from pinard_core.model.record import Stored
from pinard_core.model.roles import Actor, Directory, Role
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import headline


def first_message(
    session: Session, attachments: tuple[Attachment, ...] = (), conversation: str = ""
) -> InboxMessage:
    """The task as a message. Its id is fixed, so a worker that has had it drops a repeat."""
    return InboxMessage(
        id=f"task:{session.id}",
        message=f"{session.task}\n\n{conversation}" if conversation else session.task,
        sender=session.started_by,
        origin=session.origin,
        attachments=attachments,
    )


class Compact(SessionCommand):
    verb = "compact"


class Amend(SessionCommand):
    verb = "amend"
    # Discord does not say whose message was deleted, so the role that counts is the recorded sender's.
    for_strangers = True

    message: str
    # None withdraws it.
    text: str | None = None

    @property
    def gist(self) -> str:
        return f"{self.message} {'withdrawn' if self.text is None else headline(self.text)}"


def check_author(command: Amend, sent: InboxMessage, actor: Actor, directory: Directory) -> None:
    if not command.speaker.user and command.text is None:
        person = directory.people.get(sent.sender)
        actor = actor.but(name=sent.sender, role=person.role if person else None)
    actor.require(Role.OPERATOR, "change a queued message")
    if actor.name != sent.sender:
        raise Refused(f"Only {sent.sender} can change that message.")


_CARRY_ON = (
    "Your last turn was cut short by a pause, which is over. Carry on, and repeat nothing that is done."
)


class Unfinished(Stored):
    """A turn whose session has yet to be sent the message that takes it up."""

    table = "unfinished"
    collected = True

    session: str
    # The id of the message that began it.
    message: str
    origin: Origin | None = None
    sent: bool = False

    @property
    def ended(self) -> bool:
        return self.sent

    @property
    def resumed_by(self) -> str:
        """The id of the message that takes it up."""
        return f"resume:{self.id}"

    @property
    def sessions_needed(self) -> list[str]:
        return [self.session]


def still_owing(request: MergeRequest, before: MergeRequest, turn: Unfinished) -> MergeRequest:
    """What the turn was to answer, such as a reviewer's comments, passes to the one that takes it up."""
    if errand := before.errands.get(turn.message):
        return request.but(errands=request.errands | {turn.resumed_by: errand})
    if turn.message and turn.message == before.change_request:
        return request.but(change_request=turn.resumed_by, asked=before.asked)
    return request


def resumption(turn: Unfinished, first: InboxMessage | None) -> InboxMessage:
    """The message that takes up a turn. It quotes the first, which the agent may not have kept."""
    id = turn.resumed_by
    if not first:
        return InboxMessage(id=id, message=_CARRY_ON, type="resumed", origin=turn.origin)
    if first.message.startswith(_CARRY_ON):
        return first.but(id=id)
    text = f"{_CARRY_ON} You were working on this:\n\n{textwrap.indent(first.message, '> ')}"
    # A person's words keep having no type, as a conductor acts with that person's role.
    return first.but(id=id, message=text, type=first.type and "resumed")
