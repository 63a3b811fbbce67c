"""An edit or a deletion in a session's thread, as a change to a message that may still be queued."""

from pinard_bot.cards import said
from pinard_bot.context import Context
from pinard_bot.grammar import parse_reply
from pinard_bot.platform import Amendment
from pinard_core.features.sessions.model import Amend
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import check_message


async def amend(context: Context, change: Amendment, session: str) -> None:
    known = bool(change.speaker.user)
    if change.from_bot or change.unreadable or (known and context.identify(change.speaker).role is None):
        return
    # Words that are no longer for the agent, such as an aside, withdraw the message.
    reply = None if change.deleted else parse_reply(change.text, session, mentioned=change.mentioned)
    text = reply.text if reply and reply.verb == "send" else None
    command = Amend(id=change.id, speaker=change.speaker, session=session, message=change.of, text=text)
    try:
        check_message(text or "")
        answer = (await context.bus.command(context.principal, command)).text
    except PinardError as error:
        answer = str(error)
    if answer and known:
        context.courier.tell(change, said(answer, "attention"))
