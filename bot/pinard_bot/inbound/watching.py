"""Watched channels: alerts go to the daemon, and each has a card under it, with a button to investigate."""

import asyncio
import contextlib
from collections.abc import Iterator
from functools import partial

from pinard_bot.inbound.starting import prepare, say_left_out
from pinard_bot.inbound.verbs.call import Call
from pinard_bot.model import conversation
from pinard_bot.model.platform import Amendment, Gone, HasConversations, Incoming, Message, Rejected
from pinard_bot.outbound.chat_state import Shown
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
from pinard_bot.outbound.poster import Slot
from pinard_core.features.watches.model import (
    MOST_CHARACTERS,
    TASK,
    Alert,
    Investigate,
    Sighting,
    channel_of,
    on_offer,
    watch_for,
)
from pinard_core.features.watches.views import alert_card
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Origin

_ABOUT = "alert "


class Watching:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._in_order = asyncio.Lock()

    def received(self, incoming: Incoming) -> None:
        """Pass it on to the daemon if it is an alert. The daemon counts a replay once."""
        place = incoming.origin.but(message="")
        watched = any(watch.place == place for watch in self._context.view.directory.watches)
        if watched and (seen := sighting_of(incoming)):
            self._context.tasks.schedule(("sighting", seen.id), partial(self._report, seen))

    async def _report(self, seen: Sighting) -> None:
        context, platform = self._context, self._context.platform
        async with self._in_order:
            if not seen.author and isinstance(platform, HasConversations):
                seen = seen.but(author=await retry(partial(platform.name_of, seen.speaker.user)))
            if not (watch := watch_for(context.view.directory.watches, seen)):
                return
            if watch.start:
                seen = seen.but(private=await retry(partial(platform.privacy, seen.origin)) != "public")
            await context.bus.submit(context.principal, seen)

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Keep the cards up to date, those of alerts that changed while the bot was away included."""
        view, notes = self._context.view, self._context.notes.of(Shown).values()
        for alert in view.live(Alert).values():
            self._changed(alert)
        for note in notes:
            if note.about.startswith(_ABOUT):
                self._look(note.about.removeprefix(_ABOUT))
        view.listeners.append(self._changed)
        try:
            yield
        finally:
            view.listeners.remove(self._changed)

    def _changed(self, record: Stored) -> None:
        if isinstance(record, Alert) and record.origin.surface == self._context.platform.name:
            self._look(record.id)

    def _look(self, id: str) -> None:
        self._context.tasks.schedule(("alert", id), partial(self._show, id))

    async def _show(self, id: str) -> None:
        poster, slot = self._context.poster, Slot("notice", "", _ABOUT + id)
        alert, posted = await self._context.view.get(Alert, id), poster.posted(slot)
        if alert and (place := posted or (None if alert.ended else await self._place_for(alert))):
            await poster.show(
                slot, place, lambda _: alert_card(self._context.view.current(Alert, id) or alert)
            )
        if not alert or alert.ended:
            await poster.forget(slot)
        # Repeats that come meanwhile make one edit.
        await asyncio.sleep(poster.limits.progress_seconds)

    async def _place_for(self, alert: Alert) -> Origin | None:
        channel = channel_of(alert.origin)
        if alert.cap:
            # Nobody opens the threads of a flood.
            return channel
        try:
            thread = await retry(
                partial(self._context.platform.open_thread, alert.origin, alert.title or "Alert")
            )
        except Gone:
            return None
        except Rejected as error:
            self._context.problems.note("watching", f"Nothing can be offered under an alert. {error}")
            return None
        self._context.problems.clear("watching")
        return channel.but(thread=thread)


def sighting_of(message: Incoming) -> Sighting | None:
    """A new message of another bot, as the daemon takes it. None for anything else."""
    if not isinstance(message, Message) or isinstance(message, Amendment):
        return None
    if message.own or message.unreadable or not message.from_bot:
        return None
    text = conversation.seen(message)
    cut = [f"all after its first {MOST_CHARACTERS:,} characters"] if len(text) > MOST_CHARACTERS else []
    return Sighting(
        id=f"{message.id}:alert",
        speaker=message.speaker,
        origin=message.origin,
        author=message.author,
        text=text[:MOST_CHARACTERS],
        subject=conversation.subject_of([text[:MOST_CHARACTERS]]),
        left_out=(*message.left_out, *(f"the file {file.name}" for file in message.files), *cut),
    )


async def _watch(call: Call) -> None:
    result = await call.context.bus.command(call.context.principal, call.command())
    # The very next alert must meet the new watch.
    await call.context.view.catch_up()
    call.say(result.text)


async def _investigate(call: Call) -> None:
    context, click = call.context, call.incoming
    # The daemon checks again. This spares a second click the downloads.
    alert = on_offer(context.view.current(Alert, call.request.target))
    assert isinstance(context.platform, HasConversations), "only such a platform shows the button"
    about = await retry(partial(context.platform.message, alert.origin))
    draft = await prepare(context, about, id=click.id, speaker=click.speaker, task=TASK, vigne=alert.vigne)
    command = Investigate(alert=alert.id, **dict(draft.spawn))
    session = (await context.bus.command(context.principal, command)).session
    call.done()
    say_left_out(call, session, draft.left_out)


HANDLERS = {"watch": _watch, "investigate": _investigate}
