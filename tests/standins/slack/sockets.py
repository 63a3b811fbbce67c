"""Socket Mode: connections, envelopes and their acks."""

import asyncio
import contextlib
import json
import time
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from .records import APP, Envelope, new_id

ACK_SECONDS = 3
MOST_SOCKETS = 10


class NotAcknowledged(AssertionError):
    """Slack would show this person an error: the app was not connected, or took too long."""


@dataclass(eq=False)
class _Socket:
    ws: web.WebSocketResponse
    transport: asyncio.Transport
    outbox: asyncio.Queue = field(default_factory=asyncio.Queue)
    silent: bool = False
    retiring: bool = False
    refreshing: bool = False


class Sockets:
    def __init__(self, changes, violations, ping_seconds):
        self.open = []
        self.envelopes = []
        self.opened = self.pongs = 0
        self._tickets = set()
        self._changes = changes
        self._violations = violations
        self._ping_seconds = ping_seconds

    def ticket(self):
        self._tickets.add(ticket := new_id("t"))
        return ticket

    def send(self, kind, payload, retry_attempt=0):
        """Give the payload to one socket, each in turn. None if no socket can take it."""
        ready = [socket for socket in self.open if not (socket.silent or socket.retiring)]
        if not ready and kind == "events_api":
            # Slack repeats an event that nobody acknowledged, so a refresh loses none.
            ready = [socket for socket in self.open if socket.refreshing and not socket.silent]
        if not ready:
            return None
        envelope = Envelope(kind, payload, retry_attempt)
        ready[len(self.envelopes) % len(ready)].outbox.put_nowait(json.dumps(envelope.wire()))
        self.envelopes.append(envelope)
        self._changes.notify()
        return envelope

    async def request(self, kind, payload, retry_attempt=0):
        envelope = self.send(kind, payload, retry_attempt)
        if envelope is None:
            raise NotAcknowledged("the app has no working socket")
        try:
            await self._changes.until(lambda: envelope.ack_delay is not None, ACK_SECONDS)
        except TimeoutError:
            raise NotAcknowledged(f"no ack within {ACK_SECONDS} s for {payload}") from None
        return envelope

    def drop(self):
        """Cut the connections, with no closing handshake."""
        while self.open:
            self.open.pop().transport.abort()
        self._changes.notify()

    def silence(self):
        """Leave the connections open, but send nothing on them, not even a pong."""
        for socket in self.open:
            socket.silent = True

    def refresh(self, reason="refresh_requested"):
        for socket in self.open:
            self._retire(socket, reason)

    async def serve(self, request):
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPUnauthorized
        socket = _Socket(web.WebSocketResponse(autoping=False), request.transport)
        await socket.ws.prepare(request)
        self._greet(socket)
        writer = asyncio.create_task(self._write(socket))
        try:
            with contextlib.suppress(ConnectionError):
                async for frame in socket.ws:
                    if not socket.silent:
                        await self._read(socket, frame)
        finally:
            writer.cancel()
            if socket in self.open:
                self.open.remove(socket)
            self._changes.notify()
        return socket.ws

    def _greet(self, socket):
        self.open.append(socket)
        self.opened += 1
        hello = {"type": "hello", "num_connections": len(self.open), "connection_info": {"app_id": APP}}
        socket.outbox.put_nowait(json.dumps(hello))
        if len(self.open) > MOST_SOCKETS:
            self._retire(socket, "too_many_websockets")
        self._changes.notify()

    def _retire(self, socket, reason):
        socket.retiring, socket.refreshing = True, reason in ("warning", "refresh_requested")
        socket.outbox.put_nowait(json.dumps({"type": "disconnect", "reason": reason}))

    async def _write(self, socket):
        with contextlib.suppress(ConnectionError):
            while True:
                text = None
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._ping_seconds):
                        text = await socket.outbox.get()
                if not socket.silent:
                    await (socket.ws.send_str(text) if text else socket.ws.ping())

    async def _read(self, socket, frame):
        if frame.type is WSMsgType.PING:
            await socket.ws.pong(frame.data)
        elif frame.type is WSMsgType.PONG:
            self.pongs += 1
        elif frame.type is WSMsgType.TEXT:
            self._acknowledge(frame.json())
        self._changes.notify()

    def _acknowledge(self, ack):
        envelope = next((e for e in reversed(self.envelopes) if e.id == ack.get("envelope_id")), None)
        if envelope is None:
            self._violations.append(f"ack: no such envelope: {ack}")
        elif envelope.ack_delay is None:
            envelope.ack_delay = time.monotonic() - envelope.sent_at
            envelope.ack_payload = ack.get("payload")
