"""What an agent is told of a session that began on another machine."""

import contextlib
from functools import partial
from textwrap import indent

from pinard_core.bus import subjects
from pinard_core.bus.client import decode
from pinard_core.daemon.context import Daemon
from pinard_core.model.limits import KB
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Session
from pinard_core.model.text import clip, tail
from pinard_core.system.service import persist

_RECAP_CHARACTERS = 20 * KB


async def recap(daemon: Daemon, session: Session) -> str:
    """For the rules of an agent that starts after a move, since the conversation stayed behind."""
    if not (session.moves and session.handover):
        return ""
    given = await persist(partial(_taken, daemon, session))
    later = "\n\n".join(indent(text, "> ") for text in given if text != session.task)
    parts = {
        "Its task": indent(clip(session.task, _RECAP_CHARACTERS), "> "),
        "Its later messages, of which the last may be unfinished": tail(later, _RECAP_CHARACTERS),
        "The earlier agent's last account": indent(clip(session.summary, _RECAP_CHARACTERS), "> "),
    }
    told = (f"{heading}:\n{text}" for heading, text in parts.items() if text)
    return "\n\n".join(("", "This session began on another machine.", *told))


async def _taken(daemon: Daemon, session: Session) -> list[str]:
    """The messages that have left its inbox."""
    bus = daemon.bus
    reader = bus.connection.read(subjects.INBOXES, bus.subjects.inbox(session.address).subject, follow=False)
    queued = await bus.queued(session.address)
    async with contextlib.aclosing(reader) as messages:
        sent = [decode(InboxMessage, message) async for message in messages]
    return [message.message for message in sent[: max(0, len(sent) - queued)] if message]
