"""The ask about a stranger's text."""

from pinard_core.model.asks import IGNORE, Details, Json, Kind, Option
from pinard_core.model.messages import InboxMessage


class HeldText(Details):
    """A stranger's text: a message for a session's agent, or an issue that would start one."""

    message: Json[InboxMessage] | None = None
    issue: str = ""


_ACCEPT = Option("Accept", "Accepted", tone="good")
UNTRUSTED_INPUT = Kind("untrusted_input", {"accept": _ACCEPT, "ignore": IGNORE}, details=HeldText)
