"""Fetching what an agent needs to follow a conversation: its replies, linked messages, names and files."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pinard_bot.model import conversation
from pinard_bot.model.conversation import Entry
from pinard_bot.model.intent import is_aside
from pinard_bot.model.platform import File, Gone, HasConversations, Message
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import check_attachment
from pinard_core.model.messages import Attachment
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin
from pinard_core.model.text import clip, first_few, headline, plural
from pinard_core.system.service import retry_forever

_MOST_NAMED = 10


class History(NamedTuple):
    messages: Sequence[Message] = ()
    # What could not be read, and why.
    left_out: Sequence[str] = ()


class Gathered(NamedTuple):
    # Quoted for the agent.
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    left_out: Sequence[str] = ()
    # What the conversation seems to be about.
    subject: str = ""


async def read_thread(context: Context, message: Message, after: str = "") -> History:
    """The thread that the message is in or began: all of it, or the replies that are later than `after`."""
    platform, origin = context.platform, message.origin
    # A direct conversation that has no threads is many conversations.
    if not isinstance(platform, HasConversations) or (message.direct and not origin.channel):
        return History()
    thread = origin.but(thread=origin.thread or origin.message, message="")

    async def first() -> Sequence[Message]:
        return [await retry(partial(platform.message, thread)) if origin.thread else message]

    reads = [*([] if after else [first()]), retry(partial(platform.history, thread, after))]
    found, left_out = dict[str, Message](), []
    for read in await asyncio.gather(*reads, return_exceptions=True):
        if not isinstance(read, BaseException):
            found |= {each.id: each for each in read}
        elif not isinstance(read, PinardError):
            raise read
        elif not isinstance(read, Gone):
            left_out = [f"the thread's earlier messages. {read}"]
    return History(list(found.values()), left_out)


def before(message: Message, replies: History) -> History:
    """Without the message and what followed it."""
    ids = [each.id for each in replies.messages]
    return replies._replace(messages=replies.messages[: ids.index(message.id) if message.id in ids else None])


async def gather(
    context: Context,
    asker: Speaker,
    message: Message,
    others: History,
    *,
    chosen: bool = False,
    files: bool = True,
    stays: bool = True,
) -> Gathered:
    """Quote the other messages, and what the request's own message has besides its words.

    A message that was `chosen`, as with a shortcut, is not the request, and is quoted whole. Unless the
    result `stays` where the message is, only public messages are brought by their links.
    """
    entries = [Entry(m) for m in others.messages if m.id != message.id and not is_aside(m.text)]
    own_files = () if chosen else message.files
    for file in own_files:
        check_attachment(file.name, file.size)
    links, unlinked = await _linked(
        context, asker, message, [entry.message for entry in entries], stays=stays
    )
    about = [message] if chosen else [*(e.message for e in (*entries, *links) if not e.message.own), message]
    entries += links
    if chosen:
        entries.append(Entry(message, "the message that the request is about"))
    elif message.material:
        entries.append(Entry(replace(message, text="", files=()), "sent with the request"))
    kept = conversation.excerpt(entries)
    wanted, skipped = conversation.chosen_files(kept.messages if files else ())
    names, own, fetched = await asyncio.gather(
        _names(context, kept.messages),
        asyncio.gather(*(_attach(context, file) for file in own_files)),
        asyncio.gather(*(_attach_or_say(context, file) for file in wanted)),
    )
    failed = [each for each in fetched if isinstance(each, str)]
    missing = (*others.left_out, *conversation.cuts(kept), *message.left_out, *unlinked, *skipped, *failed)
    left_out = [clip(each, 300) for each in first_few(list(dict.fromkeys(missing)), _MOST_NAMED)]
    subject = conversation.subject_of([conversation.seen(each) for each in about[:_MOST_NAMED]])
    return Gathered(
        conversation.transcript(kept, names, left_out),
        (*own, *(each for each in fetched if not isinstance(each, str))),
        left_out,
        headline(context.poster.redact(subject)),
    )


async def _linked(
    context: Context, asker: Speaker, message: Message, others: Sequence[Message], *, stays: bool
) -> tuple[list[Entry], list[str]]:
    """The messages that these link to, the newest links first, and words for those that are left out."""
    if not isinstance(platform := context.platform, HasConversations):
        return [], []
    here = {each.origin.message for each in (message, *others)}
    urls = conversation.addresses([message, *(each for each in reversed(others) if not each.own)])
    places = {place: url for url in urls if (place := platform.place_at(url)) and place.message not in here}

    async def follow(place: Origin) -> Entry | str:
        try:
            if not await retry(partial(platform.can_read, asker.user, place)):
                return f"{places[place]} (the person who asked may not be able to read it)"
            if not await _may_appear(context, place, message.origin if stays else None):
                return f"{places[place]} (it is in a more private place)"
            return Entry(await retry(partial(platform.message, place)), f"linked as {places[place]}")
        except PinardError as error:
            return f"{places[place]} ({error})"

    found = await asyncio.gather(*map(follow, list(places)[: conversation.MOST_LINKS]))
    left_out = [each for each in found if isinstance(each, str)]
    if more := len(places) - len(found):
        left_out.append(f"{plural(more, 'more linked message')} (the limit is {conversation.MOST_LINKS})")
    return [e for e in found if isinstance(e, Entry) and not is_aside(e.message.text)], left_out


async def _may_appear(context: Context, place: Origin, here: Origin | None) -> bool:
    """Whether all who read `here`, or anywhere if it is None, can read the place, given that one can."""
    if here and (place.channel, place.thread) in ((here.channel, here.thread), (here.channel, "")):
        return True
    privacy = context.platform.privacy
    readers = await retry(partial(privacy, here)) if here else "public"
    return readers == "direct" or (readers != "shared" and await retry(partial(privacy, place)) == "public")


async def _names(context: Context, messages: Sequence[Message]) -> dict[str, str]:
    """By user id: Pinard's own name for those whom it knows, which nobody else can pass for."""
    platform = context.platform

    async def name(message: Message) -> str:
        if (actor := context.identify(message.speaker)).role:
            return actor.name
        shown = message.author
        if not shown and isinstance(platform, HasConversations):
            shown = await platform.name_of(message.speaker.user)
        return shown if message.from_bot else f"{clip(shown, 40)} [not a user of Pinard]"

    people = {message.speaker.user: message for message in messages if not message.own}
    return dict(zip(people, await asyncio.gather(*map(name, people.values())), strict=True))


async def _attach(context: Context, file: File) -> Attachment:
    data = await retry(partial(context.platform.download, file))
    return await retry_forever(partial(context.bus.put_file, file.name, file.media_type, data))


async def _attach_or_say(context: Context, file: File) -> Attachment | str:
    try:
        return await _attach(context, file)
    except PinardError as error:
        return f"{headline(file.name)} ({error})"
