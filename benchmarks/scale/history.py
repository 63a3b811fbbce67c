"""A long history, made by copying all that one real session left behind."""

import asyncio
import contextlib
import os
import subprocess
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from pinard_bot.outbound.chat_state import ChatState, Heard, Mark, Note, Shown, Thread
from pinard_bot.outbound.poster import Slot
from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import DAEMON, connect
from pinard_core.bus.server.settings import OwnServer
from pinard_core.bus.subjects import EVENTS
from pinard_core.bus.view import key
from pinard_core.client.records import saved_records
from pinard_core.model.asks import Ask
from pinard_core.model.record import Record, Stored
from pinard_core.model.sessions import Session
from tests.support.site import Site, eventually

R = TypeVar("R", bound=Record)
# Within the 90 days for which events and threads are kept.
DAYS = 80
BATCH = 2000


@dataclass
class Traces:
    session: Session
    asks: list[Ask]
    notes: ChatState
    events: list[tuple[str, str]]


class Copy:
    """Another session, with ids and a day of its own."""

    def __init__(self, traces: Traces, number: int, age: timedelta) -> None:
        self._traces, session = traces, traces.session
        self.id, self.ended_at = f"{session.id[:-6]}h{number:05x}", session.since - age
        self._swaps = {
            session.id: self.id,
            str(session.since.date()): str(self.ended_at.date()),
            traces.notes.of(Thread)[session.id].place.thread: f"1600000000.{number:06}",
            **{ask.id: f"h{number:05x}{place}" for place, ask in enumerate(traces.asks)},
        }

    def records(self) -> list[Stored]:
        return [self._of(record) for record in (self._traces.session, *self._traces.asks)]

    def notes(self, cursor: int) -> list[Note]:
        notes, original = self._traces.notes, self._traces.session.id
        thread = notes.of(Thread)[original]
        root = notes.of(Shown)[Slot("root", original).key]
        heard = notes.of(Heard)[Heard.id_at(thread.place.channel, thread.place.thread)]
        place = self._of(thread.place)
        return [
            self._of(thread).but(cursor=cursor),
            self._of(root).but(id=Slot("root", self.id).key),
            heard.but(id=Heard.id_at(place.channel, place.thread)),
        ]

    def events(self) -> Iterator[tuple[str, bytes]]:
        return ((self._text(subject), self._text(data).encode()) for subject, data in self._traces.events)

    def _of(self, record: R) -> R:
        return record.model_validate_json(self._text(record.model_dump_json()))

    def _text(self, text: str) -> str:
        for old, new in self._swaps.items():
            text = text.replace(old, new)
        return text


async def shown_as_ended(site: Site, id: str) -> None:
    """Wait until the session has left all its traces."""

    async def noted() -> bool:
        thread = await site.bus.notes.get(f"chat.slack.threads.{id}", Thread)
        return bool(thread and thread.ended_at)

    await eventually(noted, "the bot has noted the end")


async def multiply(site: Site, id: str, count: int) -> None:
    """Make `count` ended sessions out of that one. Pinard must be stopped."""
    async with _bus_alone(site) as bus:
        traces = await _traces(site, bus, id)
        newest = await bus.newest_event()
        for number in range(1, count):
            newest += len(traces.events)
            await _plant(site, bus, Copy(traces, number, timedelta(days=DAYS * number // count)), newest)
        await traces.notes.save(Mark(id="events", revision=newest))
        await _mark_as_read(bus)


@contextlib.asynccontextmanager
async def _bus_alone(site: Site) -> AsyncIterator[Bus]:
    argv = OwnServer(site.vignoble).command()
    server = await asyncio.create_subprocess_exec(*argv, env=site.env, stderr=subprocess.DEVNULL)
    try:
        async with connect(site.vignoble, DAEMON, patient=True) as bus:
            yield bus
    finally:
        server.terminate()
        await server.wait()


async def _traces(site: Site, bus: Bus, id: str) -> Traces:
    (session,) = (each for each in saved_records(site.vignoble, Session, ended=True) if each.id == id)
    asks = [ask for ask in saved_records(site.vignoble, Ask, ended=True) if ask.session == id]
    await (notes := ChatState(bus.notes, "slack")).load()
    events = bus.connection.read(EVENTS, bus.subjects.agent(session.address, "events.>"), follow=False)
    return Traces(session, asks, notes, [(event.subject, event.data.decode()) async for event in events])


async def _plant(site: Site, bus: Bus, copy: Copy, last_event: int) -> None:
    for subject, data in copy.events():
        await bus.connection.announce(subject, data)
    for record in (records := copy.records()):
        # Not through the store, whose syncs would take minutes.
        (folder := site.vignoble.state / record.table / "ended").mkdir(parents=True, exist_ok=True)
        (file := folder / f"{record.id}.json").write_bytes(record.encode())
        os.utime(file, (copy.ended_at.timestamp(),) * 2)
    await asyncio.gather(
        *(bus.view.put(key(record.table, record.id, ended=True), record) for record in records),
        *(bus.notes.put(f"chat.slack.{note.table}.{note.id}", note) for note in copy.notes(last_event)),
    )


async def _mark_as_read(bus: Bus) -> None:
    """The daemon would otherwise take the copied events for news, one at a time."""
    jetstream, consumer = bus.connection.jetstream, bus.subjects.daemon_events
    config = (await jetstream.consumer_info(consumer.stream, consumer.name)).config
    await jetstream.add_consumer(consumer.stream, config.evolve(max_ack_pending=2 * BATCH, ack_wait=60))
    reader = await jetstream.pull_subscribe_bind(consumer.name, consumer.stream)
    while left := await bus.connection.backlog(consumer):
        with contextlib.suppress(TimeoutError):
            for message in await reader.fetch(min(left, BATCH), timeout=1):
                await message.ack()
    await jetstream.add_consumer(consumer.stream, config)
