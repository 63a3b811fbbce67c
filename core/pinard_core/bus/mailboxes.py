"""Frees an ended session's consumers, each of which costs the server memory for as long as it exists."""

from functools import partial

import nats.js.errors

from pinard_core.bus.client import Bus
from pinard_core.bus.connection import Connection
from pinard_core.bus.subjects import Consumer
from pinard_core.model.sessions import Address


async def close_mailboxes(bus: Bus, address: Address) -> None:
    """Delete the session's consumers. Opened again, they give exactly what was unread. Safe to repeat."""
    await _close(bus.connection, bus.subjects.control(address))
    # Only a consumer can tell a sender how many messages wait.
    if not await bus.queued(address):
        await _close(bus.connection, bus.subjects.inbox(address))


async def _close(connection: Connection, consumer: Consumer) -> None:
    jetstream, stream = connection.jetstream, consumer.stream
    try:
        info = await connection.call(partial(jetstream.consumer_info, stream, consumer.name))
    except nats.js.errors.NotFoundError:
        return
    read_to = info.ack_floor.stream_seq if info.ack_floor else 0
    reader = connection.read(stream, consumer.subject, follow=False)
    # What was read goes first, since a new consumer starts from the beginning.
    for sequence in [message.metadata.sequence.stream async for message in reader]:
        if sequence <= read_to:
            await connection.call(partial(jetstream.delete_msg, stream, sequence))
    await connection.call(partial(jetstream.delete_consumer, stream, consumer.name))
