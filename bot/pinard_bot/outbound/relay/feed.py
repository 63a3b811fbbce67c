"""Hands what changes on the bus to the part of the relay that shows it, and posts the news for all."""

import contextlib
from collections.abc import AsyncIterator
from datetime import timedelta
from functools import partial

from pinard_bot.model.cards import PRIORITY_TONES
from pinard_bot.outbound.chat_state import Mark, prune_forever
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.poster import Slot
from pinard_bot.outbound.relay.asks import Asks
from pinard_bot.outbound.relay.events import Events
from pinard_bot.outbound.relay.plans import Plans
from pinard_bot.outbound.relay.progress import Progress
from pinard_bot.outbound.relay.roots import Roots
from pinard_core.features.plans.model import Plan
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card, Part
from pinard_core.model.record import Stored, utc_now
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import Session
from pinard_core.system.service import retry_forever

# A bot that starts for the first time says what is news, and not what is history.
_NEWS = timedelta(minutes=5)


class Feed:
    def __init__(self, context: Context, roots: Roots, newest_event: int) -> None:
        self._context = context
        self._roots = roots
        self._progress = Progress(context, roots)
        self._events = Events(context, roots, self._progress, newest_event)
        self._asks = Asks(context, roots)
        self._plans = Plans(context)
        roots.on_opened += [self._events.look, self._asks.look]

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        context = self._context
        await self._events.place_mark()
        context.view.listeners.append(self._changed)
        try:
            self._progress.start()
            async with context.bus.live_output(self._progress.output):
                await retry_forever(self._asks.start)
                await retry_forever(self._plans.start)
                self._events.start(await retry_forever(self._roots.start))
                relay_notifications(context)
                context.tasks.schedule("pruning", partial(prune_forever, context.notes))
                yield
        finally:
            context.view.listeners.remove(self._changed)

    def _changed(self, record: Stored) -> None:
        match record:
            case Session():
                self._roots.changed(record)
                if record.ended:
                    self._progress.session_ended(record.id)
                    self._events.look(record.id)
            case Ask():
                self._asks.changed(record)
            case Plan():
                self._plans.changed(record)
            case Directory():
                # A channel may have been named for what had nowhere to go.
                for session in self._context.view.live(Session).values():
                    self._roots.changed(session)
                self._asks.look()


def relay_notifications(context: Context) -> None:
    for id, parcelle in (("notifications", ""), ("parcelle-notifications", "*")):
        context.tasks.schedule(id, partial(_relay, context, id, parcelle))


async def _relay(context: Context, id: str, parcelle: str) -> None:
    mark = context.notes.of(Mark).get(id)
    oldest = None if mark else utc_now() - _NEWS
    async with contextlib.aclosing(context.bus.notifications(parcelle, mark.revision if mark else 0)) as news:
        async for notification, sequence, at in news:
            slots = []
            if (place := context.home(None)) and not (oldest and at < oldest):
                tone = PRIORITY_TONES.get(notification.priority, "neutral")
                card = Card(tone=tone, parts=(Part(text=notification.message),))
                slots = await context.poster.deliver(Slot("notice", "", f"{id} {sequence}"), place, card)
            await context.notes.save(Mark(id=id, revision=sequence))
            await context.poster.forget(*slots)
