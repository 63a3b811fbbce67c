"""The people's messages that wait in a session's inbox, as a surface asks for them."""

from collections.abc import Callable, Iterable, Mapping

from pinard_core.model.chats import is_direct
from pinard_core.model.commands import Query
from pinard_core.model.messages import InboxMessage
from pinard_core.model.record import Record
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, printable, without_conversation

# All must fit in one message of the bus. Once this much is used, only the start of each is given.
_WHOLE_CHARACTERS = 100_000
_START_CHARACTERS = 300


class QueuedQuery(Query):
    verb = "queued"

    session: str


class QueuedMessage(Record):
    id: str
    sender: str
    timestamp: str
    text: str
    # Only the start of the text is here.
    cut: bool = False
    files: tuple[str, ...] = ()


class Queued(Record):
    messages: tuple[QueuedMessage, ...] = ()


def queued(
    session: Session,
    unread: Iterable[InboxMessage],
    reworded: Mapping[str, str | None],
    redact: Callable[[str], str],
) -> Queued:
    """Each message as its sender last left it, less those that a conductor was sent in a direct message."""
    messages, room = [], _WHOLE_CHARACTERS
    for message in unread:
        words = reworded.get(message.id, message.message)
        direct = session.conducts and message.origin and is_direct(message.origin)
        if words is None or message.type or direct:
            continue
        whole = printable(redact(without_conversation(words)))
        text = clip(whole, max(room, _START_CHARACTERS))
        room -= len(text)
        shown = QueuedMessage(id=message.id, sender=message.sender, timestamp=message.timestamp, text=text)
        files = tuple(redact(file.name) for file in message.attachments)
        messages.append(shown.but(cut=text != whole, files=files))
    return Queued(messages=tuple(messages))
