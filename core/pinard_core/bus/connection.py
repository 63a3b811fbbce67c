"""One NATS connection that outlasts the server. Bytes in and out; `client` gives them types."""

import asyncio
import base64
import contextlib
import json
import logging
import math
import re
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import nats.errors
import nats.js.errors
from nats.aio.msg import Msg as Msg
from nats.js.api import AckPolicy, ConsumerConfig, ConsumerInfo, DeliverPolicy, Header
from nats.js.errors import NotFoundError as NotFoundError

from pinard_core.bus.auth.access import Access
from pinard_core.bus.auth.jwt import Key
from pinard_core.bus.impatient import ImpatientClient
from pinard_core.bus.server.versions import Version
from pinard_core.bus.subjects import Consumer
from pinard_core.bus.websockets import enable_websockets
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.names import digest
from pinard_core.model.remote.enrolment import SHUT_OUT
from pinard_core.system.service import forever, pauses, retry_forever

T = TypeVar("T")
log = logging.getLogger(__name__)

_CONNECT_SECONDS = 5
PULL_SECONDS = 30
_LOOK_SECONDS = 2
# A consumer that is missing, or whose leader died, drops a pull and says nothing.
_WARY_PULL_SECONDS = 3
# After a reconnect, the daemon may need this long to make its consumers again.
_WARY_SECONDS = 60
# A cluster takes up to nine seconds to elect a leader, and may need two rounds.
_ELECTION_SECONDS = 25
# Of three nodes, each try has one chance in three of the leader. A dead one is not waited for long.
_PLACINGS = 50
_PLACING_SECONDS = 1.5
BATCH = 256
# A body that leaves no room for its headers passes the library's check, and then kills the connection.
_HEADER_ROOM = 1024
# The codes with which the daemon's gate refuses a request. JetStream itself never uses them.
FORBIDDEN = 403
TOO_MANY = 429
OVER_RATE_SECONDS = 2
# The daemon relays a laptop's reads. A client can publish under neither a message's subject nor its reply
# subject, which holds its metadata, so both go in this header. A reader's description says that it knows.
RELAYED = "Pinard-Relayed"
# A stream, or the whole account, has no room for a message.
_FULL = re.compile("maximum (bytes|messages) exceeded|resource limits exceeded")


class NobodyThere(Unavailable):
    """Nothing listens on the subject of a request."""


class Full(Unavailable):
    """A stream is at its limit. It refuses new messages, and keeps the old."""


class OverRate(Refused):
    """An enrolled machine has asked too often. Unlike other refusals, it passes."""


class Connection:
    def __init__(self, access: Access) -> None:
        self._access = access
        # Called when an enrolled machine's credential is turned away.
        self.on_shut_out: Callable[[], None] = _refuse
        self._nats = ImpatientClient()
        self.jetstream = self._nats.jetstream(prefix=self._routed("$JS.API"))
        self._trouble: Exception | None = None
        # How many more failures `open` puts up with. None: any number.
        self._tries: int | None = None
        self._on_reconnect: list[Callable[[], None]] = []
        self._reconnected_at = -math.inf
        # After each reconnect it must return before JetStream is used, so that no stale cursor is stored.
        self.vouch: Callable[[], Awaitable[None]] | None = None
        self._vouched_for = 0

    async def open(self, name: str, *, patient: bool) -> None:
        """Connect. Only a patient caller waits for a server that is not there yet."""
        if self._access.over_websocket:
            enable_websockets()
        servers = self._access.servers
        self._tries = None if patient else len(servers)
        try:
            async with asyncio.timeout(None if patient else 2 * _CONNECT_SECONDS * len(servers)):
                await self._nats.connect(servers, **self._options(name))
        except (nats.errors.Error, OSError) as error:
            raise self._unreachable(error) from error
        finally:
            self._tries = None

    def _routed(self, subject: str) -> str:
        return f"{self._access.gate}.{subject}" if self._access.gate else subject

    def _unreachable(self, error: Exception) -> Unavailable:
        # aiohttp's own wording repeats the address, and prints its TLS context.
        cause = (error.__cause__ or error) if self._access.over_websocket else error
        text = f"Cannot reach the bus at {self._access.where}: {str(cause) or 'no answer'}."
        if self._access.gate:
            text += " Check this machine's network, and that `pinard up` runs there."
        return Unavailable(text)

    def _options(self, name: str) -> dict[str, Any]:
        access = self._access
        options: dict[str, Any] = {
            "name": name,
            "connect_timeout": _CONNECT_SECONDS,
            "max_reconnect_attempts": -1,
            # Hundreds of workers on hosts, each trying five times a second, would take a whole core.
            "reconnect_time_wait": 1 if access.gate or access.over_websocket else 0.2,
            # With another server to go to, a silent one is left sooner.
            "ping_interval": 20 if len(access.servers) == 1 else 3,
            "inbox_prefix": access.reply_prefix,
            "error_cb": self._note,
            "reconnected_cb": self._reconnected,
        }
        options |= access.login
        if access.gate:
            # A laptop is offline for hours, and must notice soon after it wakes that its socket is dead.
            options |= {"ping_interval": 5, "closed_cb": self._closed}
        if access.ca:
            options["tls"] = ssl.create_default_context(cadata=access.ca)
        if access.jwt:
            options |= {"user_jwt_cb": access.jwt.encode, "signature_cb": self._sign}
        return options

    def _sign(self, nonce: str) -> bytes:
        return base64.b64encode(Key(self._access.seed).sign(nonce.encode()))

    async def _note(self, error: Exception) -> None:
        # A denied subject shows only here: the caller sees a time-out.
        if str(error) != str(self._trouble):
            log.info("bus: %s", str(error) or type(error).__name__)
        self._trouble = error
        if self._access.gate:
            self._mind_refusal(error)
        if self._tries:
            self._tries -= 1
            if not self._tries:
                # The library tries for ever, and raising here is what ends its loop.
                raise self._unreachable(error) from error

    async def _closed(self) -> None:
        self._mind_refusal(self._nats.last_error)

    def _mind_refusal(self, error: Exception | None) -> None:
        if re.search("authorization (violation|failed)|authentication revoked", str(error), re.IGNORECASE):
            self.on_shut_out()

    async def _reconnected(self) -> None:
        self._trouble, self._reconnected_at = None, time.monotonic()
        for callback in list(self._on_reconnect):
            callback()

    @contextlib.contextmanager
    def on_reconnect(self, callback: Callable[[], None]) -> Iterator[None]:
        self._on_reconnect.append(callback)
        try:
            yield
        finally:
            self._on_reconnect.remove(callback)

    @property
    def connected(self) -> bool:
        return self._nats.is_connected

    @property
    def clustered(self) -> bool:
        return bool(self._nats._server_info.get("cluster"))

    @property
    def version(self) -> Version:
        return Version.read(self._nats._server_info.get("version", ""))

    async def close(self) -> None:
        with contextlib.suppress(nats.errors.Error, OSError, TimeoutError):
            async with asyncio.timeout(2):
                await self._nats.close()

    async def call(self, operation: Callable[[], Awaitable[T]]) -> T:
        """Make a JetStream call that is safe to repeat."""
        if self.vouch and self._vouched_for != (reconnects := self._nats.stats["reconnects"]):
            await self.vouch()
            self._vouched_for = reconnects
        return await self._through_elections(operation)

    async def _through_elections(self, operation: Callable[[], Awaitable[T]]) -> T:
        deadline = time.monotonic() + _ELECTION_SECONDS
        for pause in pauses(0.05, 0.5):
            try:
                return await self._once(operation)
            except Unavailable as error:
                if not self.clustered or isinstance(error, Full) or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(pause)
        raise AssertionError("the pauses never end")

    async def _once(self, operation: Callable[[], Awaitable[T]]) -> T:
        """Make one library call, with a lost or silent server as `Unavailable`."""
        # The library would keep the message and send it later, after the caller was told that it failed.
        if not self.connected:
            raise Unavailable(f"The bus at {self._access.where} is down.")
        task = asyncio.current_task()
        assert task
        cancels = task.cancelling()
        try:
            return await operation()
        except nats.errors.NoRespondersError as error:
            if self._access.gate:
                raise _no_daemon() from error
            raise NobodyThere("Nobody answered on the bus.") from error
        except (nats.errors.Error, TimeoutError, OSError) as error:
            if isinstance(error, nats.js.errors.APIError) and _FULL.search(error.description or ""):
                raise Full(
                    f"The bus is full ({error.description}), so it did not take that. "
                    "An admin can raise the stream's limit with `nats stream edit`."
                ) from error
            if isinstance(error, NotFoundError | nats.js.errors.BadRequestError):
                raise
            if isinstance(error, nats.js.errors.APIError) and error.code == FORBIDDEN:
                if error.description == SHUT_OUT:
                    self.on_shut_out()
                raise Refused(error.description) from None
            if isinstance(error, nats.js.errors.APIError) and error.code == TOO_MANY:
                raise OverRate(error.description) from None
            absent = nats.js.errors.NoStreamResponseError | nats.js.errors.ServiceUnavailableError
            if self._access.gate and isinstance(error, absent):
                raise _no_daemon() from error
            raise Unavailable(f"The bus did not answer ({str(error) or 'time-out'}).") from error
        finally:
            # Python 3.11's wait_for, which the library uses, drops a cancel that races with the answer.
            if task.cancelling() > cancels:
                raise asyncio.CancelledError

    def _fitted(self, data: bytes) -> bytes:
        if len(data) > self._nats.max_payload - _HEADER_ROOM:
            raise Refused(f"That is too large for the bus, which carries {self._nats.max_payload} bytes.")
        return data

    async def store(self, subject: str, data: bytes, id: str = "") -> bool:
        """Publish into a stream. False if the stream already had that id."""
        headers = {Header.MSG_ID.value: digest(f"{subject} {id}")} if id else None
        routed = self._routed(subject)
        answer = await self.call(lambda: self.jetstream.publish(routed, self._fitted(data), headers=headers))
        return not answer.duplicate

    async def announce(self, subject: str, data: bytes) -> None:
        """Publish to whoever listens now. It is dropped while the bus is down."""
        with contextlib.suppress(Unavailable):
            await self._once(lambda: self._nats.publish(subject, self._fitted(data)))

    async def pass_on(self, subject: str, data: bytes, reply: str) -> None:
        """Make a request whose answer goes to someone else."""
        await self._once(lambda: self._nats.publish(subject, self._fitted(data), reply))

    async def relay_pull(
        self, subject: str, data: bytes, batch: int, reply: str, shown: Callable[[str, bytes], bytes]
    ) -> None:
        """Make someone else's pull, and send them each message with the body that `shown` gives it."""
        arrivals: asyncio.Queue[Msg | None] = asyncio.Queue()
        inbox = self._nats.new_inbox()
        async with self.listen(inbox, arrivals.put_nowait):
            await self.pass_on(subject, data, inbox)
            for _ in range(batch):
                if not (message := await _arrival(arrivals, PULL_SECONDS + 5)):
                    return
                if message.reply:
                    body = shown(message.subject, message.data)
                    headers = {RELAYED: f"{message.subject} {message.reply}"}
                else:
                    body, headers = b"", {Header.STATUS.value: (message.headers or {}).get(Header.STATUS, "")}
                await self._once(partial(self._nats.publish, reply, body, headers=headers))
                if not message.reply:
                    return

    async def request(self, subject: str, data: bytes, seconds: float) -> Msg:
        return await self._once(
            lambda: self._nats.request(self._routed(subject), self._fitted(data), seconds)
        )

    @contextlib.asynccontextmanager
    async def listen(self, subject: str, callback: Callable[[Msg], object]) -> AsyncIterator[None]:
        async def deliver(message: Msg) -> None:
            callback(message)

        subscription = await self._nats.subscribe(subject, cb=deliver)
        try:
            yield
        finally:
            with contextlib.suppress(nats.errors.Error, OSError):
                await subscription.unsubscribe()

    async def serve(self, subject: str, handle: Callable[[Msg], Awaitable[None]]) -> None:
        """Handle each message in a task of its own, until cancelled. A failure is only logged."""

        async def guarded(message: Msg) -> None:
            try:
                await handle(message)
            except Exception:
                # Nothing that another machine sends may stop this process.
                log.exception("Failed at a request on %s", message.subject)

        async with (
            asyncio.TaskGroup() as tasks,
            self.listen(subject, lambda message: tasks.create_task(guarded(message))),
        ):
            await forever()

    async def declare(self, consumer: Consumer) -> None:
        """A durable consumer that gives one message at a time, so that a crash reorders nothing."""
        config = ConsumerConfig(
            durable_name=consumer.name, filter_subject=consumer.subject, max_ack_pending=1, ack_wait=1
        )
        await self.call(lambda: self.jetstream.add_consumer(consumer.stream, config))

    async def backlog(self, consumer: Consumer) -> int:
        try:
            info = await self.call(lambda: self.jetstream.consumer_info(consumer.stream, consumer.name))
        except NotFoundError:
            return 0
        return (info.num_pending or 0) + (info.num_ack_pending or 0)

    async def unread(self, consumer: Consumer) -> list[Msg]:
        """The messages that the consumer has yet to acknowledge, which stay there for it."""
        try:
            info = await self.call(lambda: self.jetstream.consumer_info(consumer.stream, consumer.name))
        except NotFoundError:
            # What a closed mailbox had read was deleted.
            read_to = 0
        else:
            if not (info.num_pending or info.num_ack_pending):
                return []
            read_to = info.ack_floor.stream_seq if info.ack_floor else 0
        return [each async for each in self.read(consumer.stream, consumer.subject, read_to, follow=False)]

    async def acknowledge(self, message: Msg) -> None:
        # If this is lost the message comes again, and its reader drops the repeat.
        with contextlib.suppress(Unavailable):
            await self._once(message.ack_sync)

    async def next(self, consumer: Consumer) -> Msg:
        """Wait for a durable consumer's next message, through any outage. It is safe to cancel."""
        for pause in pauses(longest=1):
            async with contextlib.aclosing(self._pull(consumer.stream, consumer.name, 1)) as messages:
                try:
                    async for message in messages:
                        return message
                except Unavailable:
                    await asyncio.sleep(pause)
        raise AssertionError("the pauses never end")

    async def _pull(
        self, stream: str, consumer: str, batch: int, *, wait: bool = True
    ) -> AsyncGenerator[Msg, None]:
        """One pull request's messages. A reconnect ends it at once, for the server has forgotten it."""
        arrivals: asyncio.Queue[Msg | None] = asyncio.Queue()
        reply = self._nats.new_inbox()
        wary = self.clustered or time.monotonic() - self._reconnected_at < _WARY_SECONDS
        seconds = (_WARY_PULL_SECONDS if wary else PULL_SECONDS) if wait else _LOOK_SECONDS
        # On another machine's link, one large message can take longer than that.
        patience = seconds + _LOOK_SECONDS if wary and not self._access.gate else PULL_SECONDS + 5
        request = json.dumps({"batch": batch, "expires": seconds * 10**9, "no_wait": not wait}).encode()
        subject = self._routed(f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{consumer}")
        with self.on_reconnect(lambda: arrivals.put_nowait(None)):
            async with self.listen(reply, arrivals.put_nowait):
                await self.pass_on(subject, request, reply)
                for _ in range(batch):
                    message = await _arrival(arrivals, patience)
                    if message and self._access.gate and (sent := (message.headers or {}).get(RELAYED)):
                        message.subject, message.reply = sent.split()
                    if message and message.reply:
                        yield message
                    elif message and (message.headers or {}).get(Header.STATUS) in ("404", "408"):
                        return
                    else:
                        raise Unavailable("The bus lost a reader.")

    async def read(
        self, stream: str, subject: str, after: int = 0, *, follow: bool
    ) -> AsyncGenerator[Msg, None]:
        """A stream's messages past a sequence number, in order and once each.

        When it follows, it waits for more, through any outage. Otherwise it ends with the last one.
        If the stream is replaced meanwhile, it goes on with the new one's first.
        """
        known, deadline = None, time.monotonic() + _ELECTION_SECONDS
        while True:
            try:
                if follow and (present := await self.identity(stream)) is not None:
                    after, known = after if known in (None, present) else 0, present
                async with contextlib.aclosing(self._read_once(stream, subject, after, follow)) as messages:
                    async for message in messages:
                        after = message.metadata.sequence.stream
                        yield message
                return
            except Unavailable:
                if follow:
                    await retry_forever(lambda: self.last_sequence(stream))
                elif self.clustered and time.monotonic() < deadline:
                    await self.last_sequence(stream)
                else:
                    raise
            except OverRate:
                if not follow:
                    raise
                await asyncio.sleep(OVER_RATE_SECONDS)

    async def _read_once(
        self, stream: str, subject: str, after: int, follow: bool
    ) -> AsyncGenerator[Msg, None]:
        """Server 2.9 miscounts what is left after a given place, so such a read ends only on a short batch.

        An empty batch takes its time, so the read starts one early, with a message that it does not yield.
        """
        config = ConsumerConfig(
            description=RELAYED if self._access.gate else None,
            filter_subject=subject,
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=max(after, 1),
            ack_policy=AckPolicy.NONE,
            inactive_threshold=2 * PULL_SECONDS,
            mem_storage=True,
        )
        try:
            info = await self._new_reader(stream, config, whole=not follow)
        except NotFoundError as error:
            raise _not_set_up() from error
        more, taken = bool(after or info.num_pending), 0
        while follow or more:
            full = taken + BATCH
            async with contextlib.aclosing(self._pull(stream, info.name, BATCH, wait=follow)) as messages:
                async for message in messages:
                    if message.metadata.sequence.consumer != (taken := taken + 1):
                        raise Unavailable("The bus skipped a message.")
                    if message.metadata.sequence.stream > after:
                        yield message
                    if not (follow or after or message.metadata.num_pending):
                        return
            # The server's count of what is left is too high after a key was overwritten.
            more = taken == full

    async def _new_reader(self, stream: str, config: ConsumerConfig, *, whole: bool) -> ConsumerInfo:
        """Make a consumer. A cluster puts it on any node, even a dead one, and only the leader is `whole`."""
        seconds = _PLACING_SECONDS if self.clustered and not self._access.gate else None
        for _ in range(_PLACINGS):
            reader = await self.call(lambda: self.jetstream.add_consumer(stream, config, timeout=seconds))
            if not (whole and self.clustered and reader.cluster):
                return reader
            holders = (await self.call(lambda: self.jetstream.stream_info(stream))).cluster
            if not holders or holders.leader == reader.cluster.leader:
                return reader
        raise Unavailable("The bus would not put a reader on the stream's leader.")

    async def last_sequence(self, stream: str) -> int:
        try:
            return (await self.call(lambda: self.jetstream.stream_info(stream))).state.last_seq
        except NotFoundError as error:
            raise _not_set_up() from error

    async def identity(self, stream: str) -> str | None:
        """What tells it from an earlier stream of that name. None if there is none."""
        try:
            info = await self._through_elections(lambda: self.jetstream.stream_info(stream))
        except NotFoundError:
            return None
        return info.config.description or ""


async def _arrival(arrivals: asyncio.Queue[Msg | None], seconds: float) -> Msg | None:
    # Setting a timer for each would slow a long read.
    if not arrivals.empty():
        return arrivals.get_nowait()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            return await arrivals.get()
    return None


def id_of(message: Msg) -> str:
    """The id by which the server drops a repeat of the message, or ""."""
    return (message.headers or {}).get(Header.MSG_ID, "")


def _refuse() -> None:
    """While connecting, this ends the library's tries, however patient the caller."""
    raise Refused(SHUT_OUT)


def _no_daemon() -> Unavailable:
    return Unavailable("Pinard's daemon is not running on the server, so nothing was done. Try again.")


def _not_set_up() -> Unavailable:
    return Unavailable("This vignoble has never run on that bus. Start it with `pinard up`.")
