"""Getting cards onto a platform: redacted, within its limits, and once each, whatever fails on the way."""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from weakref import WeakValueDictionary

from pinard_bot.model.cards import said
from pinard_bot.model.fitting import reworded, shorten, size, split_card, whole_text
from pinard_bot.model.platform import (
    Arrival,
    Closed,
    Declined,
    Gone,
    HasConversations,
    Platform,
    Post,
    PostKind,
    ReadyImage,
    Rejected,
    TryAgain,
)
from pinard_bot.model.rate_limits import Method
from pinard_bot.outbound.chat_state import ChatState, Shown, Thread
from pinard_bot.outbound.outbox import Outbox, Urgency, retry
from pinard_bot.outbound.receipts import Receipts
from pinard_bot.outbound.tasks import Tasks
from pinard_core.bus.problems import Problems
from pinard_core.model.cards import Card, Part
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import EVENT_CHARACTERS
from pinard_core.model.names import digest
from pinard_core.model.sessions import Origin
from pinard_core.model.text import Redactor
from pinard_core.system.service import pauses

log = logging.getLogger(__name__)

# For each kind: how urgent its post is, and how urgent an edit.
_URGENCY: dict[PostKind, tuple[Urgency, Urgency]] = {
    "ask": (Urgency.ASK, Urgency.ASK),
    "root": (Urgency.ROOT, Urgency.EDIT),
    "answer": (Urgency.ANSWER, Urgency.EDIT),
    "notice": (Urgency.NOTICE, Urgency.EDIT),
    "plan": (Urgency.ANSWER, Urgency.EDIT),
    "progress": (Urgency.PROGRESS, Urgency.PROGRESS),
}
# Our clock and the platform's may differ.
_CLOCK_SLACK_SECONDS = 300
_FAILURES_BEFORE_PROBLEM = 3
# How often to look for an upload, which takes about ten seconds in all.
_LOOKS_FOR_A_FILE = 8
_REPOSTED = "reposted"
_NOT_EDITABLE = "An earlier message of Pinard's can no longer be edited, so it is posted again."

# Given whether the message exists, the card that it should show now. None leaves things as they are.
Draw = Callable[[bool], Card | None]


@dataclass(frozen=True)
class Slot:
    """The identity of a message of ours, which is the same after a restart."""

    kind: PostKind
    session: str
    about: str = ""
    piece: int = 0

    @property
    def key(self) -> str:
        return digest(f"{self.kind} {self.session} {self.about} {self.piece}", 24)


class Poster:
    def __init__(
        self, platform: Platform, notes: ChatState, tasks: Tasks, problems: Problems, redact: Redactor
    ) -> None:
        self._platform = platform
        self._notes = notes
        self._tasks = tasks
        self._problems = problems
        self.redact = redact
        self.limits = platform.limits
        self.outbox = Outbox(self.limits.rates)
        self.mark = Receipts(platform, self.outbox, tasks, problems).mark
        self._private: dict[str, list[Card]] = {}
        self._writing: WeakValueDictionary[Slot, asyncio.Lock] = WeakValueDictionary()

    def posted(self, slot: Slot) -> Origin | None:
        note = self._notes.of(Shown).get(slot.key)
        return note.place if note and note.place.message else None

    async def show(
        self,
        slot: Slot,
        place: Origin,
        draw: Draw,
        rejected: Callable[[str], None] | None = None,
        *,
        mentions: tuple[str, ...] = (),
        images: tuple[ReadyImage, ...] = (),
    ) -> Origin | None:
        """Post the slot's message or bring it up to date. It returns once the platform has it.

        Only a new message has the mentions.
        """

        async def write() -> None:
            if images:
                # A platform that refuses an image must still get the card.
                with contextlib.suppress(Declined):
                    return await self._write(slot, place, draw, mentions, images)
            return await self._write(slot, place, draw, mentions)

        await self._land(slot, write, rejected)
        return self.posted(slot)

    async def deliver(
        self, slot: Slot, place: Origin, card: Card, mentions: tuple[str, ...] = ()
    ) -> list[Slot]:
        """Post a card of any length. Forget the slots only after saving that it need not be posted again."""
        card = reworded(card, self.redact)
        room, most = self.limits.card_characters, self.limits.answer_cards
        if size(card) <= room * most and len(cards := split_card(card, room)) <= most:
            return await self._show_each(slot, place, cards, mentions)
        await self.attach(slot, place, card)
        where = "file" if self.posted(_file_slot(slot)) else "messages"
        start = split_card(shorten(card, room * most, ""), min(room, 1500))[0]
        parts = (*start.parts[:1], Part(text=f"That is the start. The whole text is in the {where} above."))
        await self.show(slot, place, lambda _: card.but(parts=parts), mentions=mentions)
        return [slot, *self.attached(slot)]

    async def attach(self, slot: Slot, place: Origin, card: Card) -> None:
        """Give a card's whole text, to go with the slot's message: as a file, or in pieces if refused."""
        file, pieces = _file_slot(slot), _pieces_slot(slot)
        name = f"{slot.kind}.{'md' if slot.kind == 'answer' else 'txt'}"
        if not self.posted(pieces) and (
            problem := await self.upload(slot, place, name, whole_text(card).encode())
        ):
            self._problems.note("files", f"Long texts are posted in pieces, not as files. {problem}")
        if not self.posted(file):
            if slot.kind == "answer":
                card = shorten(card, EVENT_CHARACTERS, "The rest is too long to post without a file.")
            cards = split_card(card.but(buttons=()), self.limits.card_characters)
            await self._show_each(pieces, place, cards)

    async def upload(self, slot: Slot, place: Origin, name: str, content: bytes) -> str:
        """Share a file, to go before the slot's message. Returns why the platform refused it, if it did."""
        file, path, problems = _file_slot(slot), PurePath(self.redact(name)), []
        if self.posted(file):
            return ""
        name = f"{path.stem[:60]}-{file.key}{path.suffix[:20]}"
        with contextlib.suppress(UnicodeDecodeError):
            content = self.redact(content.decode()).encode()

        async def share(where: Origin) -> str:
            await self._platform.upload(where, file.key, name, content)
            return name

        async def write() -> None:
            try:
                if not await self._recall(file):
                    await self._create(
                        file, place, "upload", lambda where: self._send(file, where, "", share)
                    )
                    self._problems.clear("files")
            except Rejected as error:
                # Waiting for a person to allow files would hold up the whole thread.
                problems.append(str(error))

        await self._land(file, write)
        if note := self._notes.of(Shown).get(file.key):
            await self._until_visible(note)
        return "".join(problems)

    async def _until_visible(self, file: Shown) -> None:
        """Slack shows an upload some time after taking it, and what follows must not come first."""
        where, since = file.place.but(message=""), file.since - _CLOCK_SLACK_SECONDS
        with contextlib.suppress(PinardError):
            for pause in itertools.islice(pauses(0.2, 2), _LOOKS_FOR_A_FILE):
                if await self._platform.find(where, file.id, since):
                    return
                await asyncio.sleep(pause)

    def attached(self, slot: Slot) -> list[Slot]:
        """The slots that `attach` filled."""
        pieces = (replace(_pieces_slot(slot), piece=number) for number in itertools.count())
        return [_file_slot(slot), *itertools.takewhile(self.posted, pieces)]

    async def _show_each(
        self, slot: Slot, place: Origin, cards: list[Card], mentions: tuple[str, ...] = ()
    ) -> list[Slot]:
        slots = [replace(slot, piece=number) for number in range(len(cards))]
        for piece, each in zip(slots, cards, strict=True):
            await self.show(piece, place, partial(_fixed, each), mentions=() if piece.piece else mentions)
        return slots

    async def remove(self, slot: Slot) -> None:
        """Delete the slot's message or, on a surface that cannot, empty it."""

        async def delete() -> None:
            # One that is left behind does less harm than a problem that nobody can mend.
            with contextlib.suppress(Rejected):
                if not (found := await self._recall(slot)):
                    return
                if isinstance(self._platform, HasConversations):
                    call = partial(self._platform.delete, found.place)
                else:
                    empty = Post(key=slot.key, card=Card(), kind=slot.kind, session=slot.session)
                    call = partial(self._platform.edit, found.place, empty)
                await self.outbox.call("delete", found.place, Urgency.EDIT, call)

        if slot.key in self._notes.of(Shown):
            await self._land(slot, delete)
            await self.forget(slot)

    async def forget(self, *slots: Slot) -> None:
        for slot in slots:
            await self._notes.forget(Shown, slot.key)

    def tell(self, arrival: Arrival, *cards: Card) -> None:
        """Answer privately. Nothing waits for it, and a failure is only logged."""
        self._private.setdefault(arrival.id, []).extend(cards)
        self._tasks.schedule(("tell", arrival.id), partial(self._tell, arrival))

    async def _tell(self, arrival: Arrival) -> None:
        try:
            for card in self._private.pop(arrival.id, ()):
                await retry(partial(arrival.answer, self._fitted(card)))
        except PinardError as error:
            log.warning("Could not answer %s: %s", arrival.speaker.user, error)

    async def _land(
        self, slot: Slot, write: Callable[[], Awaitable[None]], rejected: Callable[[str], None] | None = None
    ) -> None:
        # It waits outside the channel's queue, so that one refused message holds up no other.
        for failures, pause in enumerate(pauses(0.25, 15), start=1):
            try:
                await write()
            except TryAgain as error:
                if failures >= _FAILURES_BEFORE_PROBLEM:
                    self._problems.note(slot.key, f"{error} Messages wait until it answers.")
            except Rejected as error:
                self._problems.note(slot.key, str(error))
                if rejected:
                    rejected(str(error))
            else:
                self._problems.clear(slot.key)
                return
            await asyncio.sleep(pause)

    async def _write(
        self,
        slot: Slot,
        place: Origin,
        draw: Draw,
        mentions: tuple[str, ...],
        images: tuple[ReadyImage, ...] = (),
    ) -> None:
        def drawn(posted: bool) -> tuple[Post, str] | None:
            """The post and its digest, unless there is nothing new to show."""
            if not (card := draw(posted)):
                return None
            fitted = self._fitted(card)
            look = digest(fitted.model_dump_json() + "".join(image.id for image in images), 16)
            if posted and note and note.digest == look:
                return None
            return Post(key=slot.key, card=fitted, kind=slot.kind, session=slot.session, images=images), look

        async def edit(old: Shown) -> bool:
            """False if it must be posted again, as an open ask that someone deleted must."""
            if new := drawn(True):
                post, look = new
                try:
                    await self._platform.edit(old.place, post)
                except Gone:
                    if post.kind == "ask" and post.card.buttons:
                        return False
                except Closed:
                    if post.kind != "progress":
                        raise
                await self._notes.save(old.but(digest=look))
            return True

        async def create(where: Origin) -> None:
            if new := drawn(bool(note)):
                post = replace(new[0], mentions=mentions)
                await self._send(slot, where, new[1], lambda at: self._platform.post(at, post))

        async with self._writing.setdefault(slot, asyncio.Lock()):
            note = await self._recall(slot)
            # It is drawn again in its turn. Looking now keeps what has not changed out of the queue.
            if not drawn(bool(note)):
                return
            try:
                if note:
                    urgency = _URGENCY[slot.kind][1]
                    if await self.outbox.call("edit", note.place, urgency, partial(edit, note)):
                        return
            except Closed:
                await self._say_once(Slot("notice", slot.session, _REPOSTED), place, _NOT_EDITABLE)
            await self._create(slot, place, "post", create)

    async def _say_once(self, slot: Slot, place: Origin, text: str) -> None:
        """Post a notice, unless it is there. The note stays for as long as the thread's."""
        await self._write(slot, place, lambda posted: None if posted else said(text, "attention"), ())

    async def _recall(self, slot: Slot) -> Shown | None:
        """The note of a message that exists. An attempt whose outcome is unknown is looked for."""
        note = self._notes.of(Shown).get(slot.key)
        if not note or note.place.message:
            return note
        find = partial(self._platform.find, note.place, slot.key, note.since - _CLOCK_SLACK_SECONDS)
        try:
            found = await self.outbox.call("read", note.place, _URGENCY[slot.kind][0], find)
        except Gone:
            return None
        return await self._notes.save(note.but(place=note.place.but(message=found))) if found else None

    async def _create(
        self, slot: Slot, place: Origin, method: Method, create: Callable[[Origin], Awaitable[None]]
    ) -> None:
        """Make a new message in its turn: in the place or, if that is a thread which refuses, beside it."""
        try:
            await self.outbox.call(method, place, _URGENCY[slot.kind][0], partial(create, place))
        except (Gone, Closed) as error:
            if not place.thread:
                raise
            if channel := await self._way_out(slot, place, error):
                await self._create(slot, channel, method, create)

    async def _send(
        self, slot: Slot, place: Origin, look: str, send: Callable[[Origin], Awaitable[str]]
    ) -> None:
        earlier = self._notes.of(Shown).get(slot.key)
        since = earlier.since if earlier else time.time()
        intent = Shown(
            id=slot.key,
            kind=slot.kind,
            session=slot.session,
            about=slot.about,
            place=place,
            since=since,
            digest=look,
        )
        await self._notes.save(intent)
        try:
            message = await send(place)
        except TryAgain:
            raise
        except PinardError:
            # The platform said that it did nothing, so the next attempt needs no search.
            await self.forget(slot)
            raise
        await self._notes.save(intent.but(place=place.but(message=message)))

    async def _way_out(self, slot: Slot, place: Origin, error: Gone | Closed) -> Origin | None:
        """Where to post what a deleted or locked thread will not take. None drops it."""
        thread, channel = self._notes.of(Thread).get(slot.session), place.but(thread="")
        if slot.kind == "progress" or slot.about == _REPOSTED:
            return None
        if not place.channel or (thread and thread.sealed):
            # Any other place may be wider. It waits for the thread to be unlocked, and `status` says so.
            if isinstance(error, Closed) or slot.kind == "root":
                raise error
            return None
        if isinstance(error, Closed):
            whose = f"The thread of “{thread.title}”" if thread and thread.title else "A thread of Pinard's"
            text = f"{whose} is locked, so its messages come here until it is unlocked."
            await self._say_once(Slot("notice", slot.session, "locked"), channel, text)
        return channel

    def _fitted(self, card: Card) -> Card:
        return shorten(reworded(card, self.redact), self.limits.card_characters, "That is cut short to fit.")


def _file_slot(slot: Slot) -> Slot:
    return replace(slot, piece=-1)


def _pieces_slot(slot: Slot) -> Slot:
    return Slot("notice", slot.session, f"{slot.about} whole")


def _fixed(card: Card, _posted: bool) -> Card:
    return card
