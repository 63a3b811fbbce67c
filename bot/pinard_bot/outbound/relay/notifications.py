"""News for the whole vignoble, in the platform's configured channel."""

import contextlib
from datetime import timedelta
from functools import partial

from pinard_bot.model.cards import PRIORITY_TONES
from pinard_bot.outbound.chat_state import Mark
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.poster import Slot
from pinard_core.model.cards import Card, Part
from pinard_core.model.record import utc_now

# A bot that starts for the first time says what is news, and not what is history.
_NEWS = timedelta(minutes=5)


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
