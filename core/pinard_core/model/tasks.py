"""A session's task, as its first message."""

from pinard_core.model.messages import Attachment, InboxMessage
from pinard_core.model.sessions import Session


def first_message(session: Session, attachments: tuple[Attachment, ...] = ()) -> InboxMessage:
    """Its id is fixed, so a worker that has had it drops it when it is sent again."""
    return InboxMessage(
        id=f"task:{session.id}",
        message=session.task,
        sender=session.started_by,
        origin=session.origin,
        attachments=attachments,
    )
