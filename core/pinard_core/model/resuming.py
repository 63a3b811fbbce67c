"""Having an agent take up a turn that was cut short through no wish of its people."""

import textwrap
from typing import ClassVar

from pinard_core.model.forge import MergeRequest
from pinard_core.model.messages import InboxMessage
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Origin

_CARRY_ON = (
    "Your last turn was cut short by a pause, which is over. Carry on, and repeat nothing that is done."
)


class Unfinished(Stored):
    """A turn whose session has yet to be sent the message that takes it up."""

    table: ClassVar[str] = "unfinished"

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
    """It quotes the first message, which an agent that was stopped early may not have kept."""
    id = turn.resumed_by
    if not first:
        return InboxMessage(id=id, message=_CARRY_ON, type="resumed", origin=turn.origin)
    if first.message.startswith(_CARRY_ON):
        return first.but(id=id)
    text = f"{_CARRY_ON} You were working on this:\n\n{textwrap.indent(first.message, '> ')}"
    # A person's words keep having no type, as a conductor acts with that person's role.
    return first.but(id=id, message=text, type=first.type and "resumed")
