"""Forgets the threads of sessions that ended long ago."""

import asyncio
from datetime import datetime

from pinard_bot.outbound.chat_state import ChatState, Heard, Shown, Thread, long_ago
from pinard_core.model.record import utc_now

_DAY_SECONDS = 86400


async def prune_forever(notes: ChatState) -> None:
    while True:
        await prune(notes, utc_now())
        await asyncio.sleep(_DAY_SECONDS)


async def prune(notes: ChatState, now: datetime) -> None:
    for name in list(notes.of(Thread)):
        thread = notes.of(Thread)[name]
        if not (thread.ended_at and long_ago(thread.ended_at, now)):
            continue
        if thread.place.thread:
            await notes.forget(Heard, Heard.id_at(thread.place.channel, thread.place.thread))
        for shown in [note for note in notes.of(Shown).values() if note.session == name]:
            await notes.forget(Shown, shown.id)
        # Last, so that what a crash leaves is found again.
        await notes.forget(Thread, name)
