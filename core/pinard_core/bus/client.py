"""The typed client that every component uses.

Events and notifications are imported where they are decoded: they are many, and most verbs read none.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from datetime import datetime
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import nats.js.errors
from nats.aio.msg import Msg
from pydantic import ValidationError

from pinard_core.bus import subjects
from pinard_core.bus.auth.access import Access
from pinard_core.bus.bucket import Bucket
from pinard_core.bus.connection import Connection, NobodyThere
from pinard_core.bus.streams import create_missing, streams
from pinard_core.bus.subjects import Consumer
from pinard_core.model.commands import QUERY_SECONDS, Command, Query, Result
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.health import Health
from pinard_core.model.limits import KB, check_attachment
from pinard_core.model.messages import Attachment, Output
from pinard_core.model.names import digest
from pinard_core.model.record import Record
from pinard_core.model.sessions import Address
from pinard_core.system.service import pauses

if TYPE_CHECKING:
    from nacl.secret import SecretBox

    from pinard_core.model.events import Event
    from pinard_core.model.messages import ToolUse
    from pinard_core.model.notifications import Alert, Notification

R = TypeVar("R", bound=Record)
log = logging.getLogger(__name__)

CALL_SECONDS = 30
_CHUNK_BYTES = 512 * KB


class Happening(NamedTuple):
    address: Address
    event: Event
    # Its place in the stream: a reader's cursor.
    sequence: int


class News(NamedTuple):
    notification: Notification
    sequence: int
    at: datetime


class Listed(NamedTuple):
    alert: Alert
    sequence: int


class Pending(Unavailable):
    """The bus has the command, and the daemon has not answered yet."""


def decode(kind: type[R], message: Msg) -> R | None:
    """The message as a record. Anyone with a credential can publish, so junk is logged and gives None."""
    try:
        return kind.model_validate_json(message.data)
    except ValidationError as error:
        log.warning("Ignored a message on %s: %s", message.subject, error.errors()[0]["msg"])
        return None


def place_of(message: Msg) -> str:
    """A name for a stored message. Its number alone would come again in a stream that replaced this one."""
    return f"{message.metadata.sequence.stream}@{message.metadata.timestamp.timestamp():.6f}"


def _box(file_id: str) -> SecretBox:
    """A file's cipher. Any worker can fetch any chunk by wildcard, so the id is the key, in no subject."""
    from nacl.secret import SecretBox

    return SecretBox(file_id.encode())


def _chunk_of(file: Attachment, number: int) -> tuple[str, str]:
    """The last two words of a chunk's subject."""
    if file.session:
        return digest(file.session), f"{digest(file.id)}-{number}"
    return digest(file.id), str(number)


class Bus:
    def __init__(self, connection: Connection, vignoble: str) -> None:
        self.connection = connection
        self.subjects = subjects.Subjects(vignoble)
        # Written by the daemon alone.
        self.view = Bucket(connection, self.subjects.own("view"))
        # What other components must remember: threads, cards, cursors and health.
        self.notes = Bucket(connection, self.subjects.own("notes"))

    @classmethod
    @contextlib.asynccontextmanager
    async def connect(
        cls, access: Access, vignoble: str, name: str, *, patient: bool = False
    ) -> AsyncIterator[Bus]:
        connection = Connection(access)
        try:
            await connection.open(f"pinard {vignoble} {name}", patient=patient)
            yield cls(connection, vignoble)
        finally:
            await connection.close()

    async def set_up(self) -> None:
        await create_missing(self.connection, [*streams(self.subjects), self.view.stream, self.notes.stream])

    async def open_mailboxes(self, address: Address) -> None:
        """Make a session's consumers, which its worker may not do itself."""
        await self.connection.declare(self.subjects.inbox(address))
        await self.connection.declare(self.subjects.control(address))

    async def queued(self, address: Address) -> int:
        return await self.connection.backlog(self.subjects.inbox(address))

    async def submit(self, principal: str, command: Command) -> None:
        """Leave a command for the daemon. Each one is stored, as a repeat is owed the first answer."""
        await self.connection.store(self.subjects.command(principal, command.verb), command.encode())

    async def command(self, principal: str, command: Command, seconds: float = 15) -> Result:
        """Submit a command and wait for its result. A refusal is raised."""
        answers: asyncio.Queue[Msg] = asyncio.Queue()
        async with self.connection.listen(self.subjects.result(principal, command.id), answers.put_nowait):
            await self.submit(principal, command)
            try:
                async with asyncio.timeout(seconds):
                    result = Result.model_validate_json((await answers.get()).data)
            except TimeoutError:
                raise Pending(
                    "The daemon has not answered. The command is saved, and will run when it is back."
                ) from None
        if result.status == "waiting":
            raise Pending(result.text)
        return result.checked()

    async def query(self, principal: str, query: Query, kind: type[R]) -> R:
        """The daemon's answer, from this machine or an enrolled one. A refusal is raised."""
        try:
            text = await self.ask_daemon(self.subjects.query(principal, query.verb), query, QUERY_SECONDS)
        except NobodyThere:
            raise Unavailable("Pinard's daemon is not running. Start it with `pinard up`.") from None
        return kind.model_validate_json(text)

    async def ask_daemon(self, wanted: str, request: Record, seconds: float) -> str:
        """A request that the daemon answers live, at its gate for a laptop. A refusal is raised."""
        answer = await self.connection.request(wanted, request.encode(), seconds)
        return Result.model_validate_json(answer.data).checked().text

    async def call_daemon(self, address: Address, use: ToolUse) -> Result:
        """Make a worker's tool call. It waits for a daemon that is restarting, and no longer."""
        subject = self.subjects.agent(address, "call")
        # Five seconds in all.
        for pause in (0, *islice(pauses(0.2), 5)):
            await asyncio.sleep(pause)
            with contextlib.suppress(NobodyThere):
                answer = await self.connection.request(subject, use.encode(), CALL_SECONDS)
                return Result.model_validate_json(answer.data)
        raise Unavailable("Pinard's daemon is not running. Try again later.")

    async def emit(self, address: Address, event: Event) -> None:
        subject = self.subjects.agent(address, f"events.{event.type}")
        await self.connection.store(subject, event.encode(), event.id)

    def happening(self, message: Msg) -> Happening | None:
        """Decode an event. None for junk, and for types that only a newer release or the Go tool knows."""
        from pinard_core.model.events import EVENTS

        kind = EVENTS.get(message.subject.split(".", 7)[7])
        if not (kind and message.data) or not (event := decode(kind, message)):
            return None
        return Happening(self.subjects.address_in(message.subject), event, message.metadata.sequence.stream)

    async def events(
        self, address: Address | None, after: int = 0, *, follow: bool = True
    ) -> AsyncGenerator[Happening, None]:
        """One session's events, or every session's, past a cursor."""
        reader = self.connection.read(
            subjects.EVENTS, self.subjects.agent(address, "events.>"), after, follow=follow
        )
        async with contextlib.aclosing(reader) as messages:
            async for message in messages:
                if happening := self.happening(message):
                    yield happening

    async def notifications(self, parcelle: str, after: int) -> AsyncGenerator[News, None]:
        """The vignoble's own or, with "*", every parcelle's, past a cursor."""
        from pinard_core.model.notifications import Notification

        subject = self.subjects.notifications(parcelle)
        reader = self.connection.read(subjects.NOTIFICATIONS, subject, after, follow=True)
        async with contextlib.aclosing(reader) as messages:
            async for message in messages:
                if notification := decode(Notification, message):
                    yield News(notification, message.metadata.sequence.stream, message.metadata.timestamp)

    async def list_alert(self, alert: Alert) -> None:
        await self.connection.store(self.subjects.alerts, alert.encode(), alert.id)

    async def alerts(self, after: int = 0, *, follow: bool = False) -> AsyncGenerator[Listed, None]:
        """The dashboard's notifications past a cursor, oldest first."""
        from pinard_core.model.notifications import Alert

        reader = self.connection.read(self.subjects.own("alerts"), self.subjects.alerts, after, follow=follow)
        async with contextlib.aclosing(reader) as messages:
            async for message in messages:
                if alert := decode(Alert, message):
                    yield Listed(alert, message.metadata.sequence.stream)

    async def newest_event(self) -> int:
        return await self.connection.last_sequence(subjects.EVENTS)

    def live_output(
        self, callback: Callable[[Address, Output], None]
    ) -> contextlib.AbstractAsyncContextManager[None]:
        def deliver(message: Msg) -> None:
            if output := decode(Output, message):
                callback(self.subjects.address_in(message.subject), output)

        return self.connection.listen(self.subjects.agent(None, "output"), deliver)

    async def put_file(self, name: str, media_type: str, data: bytes, session: str = "") -> Attachment:
        check_attachment(name, len(data))
        id = secrets.token_hex(16)
        file = Attachment(id=id, name=name, media_type=media_type, size=len(data), session=session)
        for number, start in enumerate(range(0, len(data), _CHUNK_BYTES)):
            sealed = _box(id).encrypt(data[start : start + _CHUNK_BYTES])
            await self.connection.store(self.subjects.chunk(*_chunk_of(file, number)), sealed)
        return file

    async def get_file(self, attachment: Attachment) -> bytes:
        data = bytearray()
        for number in range(-(-attachment.size // _CHUNK_BYTES)):
            subject = self.subjects.fetch_chunk(*_chunk_of(attachment, number))
            if not (sealed := (await self.connection.request(subject, b"", 10)).data):
                raise PinardError(f"The bus no longer has the attachment {attachment.name}.")
            data += _box(attachment.id).decrypt(sealed)
        return bytes(data)

    async def report(self, health: Health) -> None:
        await self.notes.put(f"health.{health.component}", health)

    async def health(self) -> list[Health]:
        return await self.notes.records("health.*", Health)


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
