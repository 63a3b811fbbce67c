"""A talk: one person's thread with a conductor, which has many at once."""

from functools import partial

from pinard_bot.inbound.verbs.call import Call
from pinard_bot.model.cards import talk_card
from pinard_bot.model.platform import Message
from pinard_bot.outbound.chat_state import Heard, Thread
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
from pinard_bot.outbound.poster import Slot
from pinard_core.model.cards import Card
from pinard_core.model.errors import Refused
from pinard_core.model.names import digest
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Origin, Session
from pinard_core.system.service import retry_forever

_NAMED = "talk-"
_NOWHERE = "No thread can be opened here. Ask in a channel, or in a direct message to the bot."


def is_talk(name: str) -> bool:
    return name.startswith(_NAMED) and "--" not in name


async def open_talk(call: Call, conductor: Session) -> tuple[Thread, Origin]:
    """The thread for a call, and the origin to give its message so that the answer finds that thread."""
    context, incoming, origin = call.context, call.incoming, call.incoming.origin
    said = isinstance(incoming, Message)
    known = context.thread_for(conductor, origin)
    name = known.id if known else _NAMED + digest(incoming.id, 8)
    # A direct message's thread is the person's own. In a channel, other people's replies are not for us.
    in_place = bool(origin.thread and (known or incoming.direct))
    holder = context.notes.session_at(origin)
    if in_place and not known and holder and context.view.current(Session, holder):
        raise Refused("This thread is another agent's. Say that in a channel.")
    if said and (in_place or (origin.channel and not origin.thread)):
        first = origin
    else:
        where = origin.but(message="") if in_place else context.home(origin)
        slot = Slot("notice" if known else "root", name, incoming.id)
        card = talk_card(call.actor.name, conductor, context.poster.redact(call.request.text))
        first, said = await _post(context, slot, where, card), False
    thread = known or await _note(context, name, conductor, first)
    return thread, origin if said else thread.place


async def _post(context: Context, slot: Slot, where: Origin | None, card: Card) -> Origin:
    """Post a card. Someone is waiting, so a refusal is passed on to them, and the post is given up."""
    problems: list[str] = []
    posted = where and await context.poster.show(
        slot, where, lambda _: None if problems else card, problems.append
    )
    if not posted:
        raise Refused(f"Nothing was sent. {problems[0] if problems else _NOWHERE}")
    return posted


async def _note(context: Context, name: str, conductor: Session, first: Origin) -> Thread:
    cursor = await retry_forever(context.bus.newest_event)
    if first.thread:
        # What was said there before is not for the conductor.
        await context.notes.save(Heard(id=Heard.id_at(first.channel, first.thread), cursor=first.message))
    id = first.thread or await retry(partial(context.platform.open_thread, first, name))
    place = first.but(thread=id, message="")
    talk = Thread(id=name, conductor=conductor.id, place=place, cursor=cursor, ended_at=utc_now())
    held = context.notes.thread_at(place)
    if held and held.session == conductor.id:
        return held
    return await context.notes.save(talk.but(began=utc_now().timestamp()))
