"""Having an agent take up a turn that was cut short through no wish of its people."""

import textwrap
from typing import ClassVar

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


def resumption(turn: Unfinished, first: InboxMessage | None) -> InboxMessage:
    """It quotes the first message, which an agent that was stopped early may not have kept."""
    id = f"resume:{turn.id}"
    if not first:
        return InboxMessage(id=id, message=_CARRY_ON, type="resumed", origin=turn.origin)
    if first.message.startswith(_CARRY_ON):
        return first.but(id=id)
    text = f"{_CARRY_ON} You were working on this:\n\n{textwrap.indent(first.message, '> ')}"
    # A person's words keep having no type, as a conductor acts with that person's role.
    return first.but(id=id, message=text, type=first.type and "resumed")
