"""The gateway: identify, resume, heartbeats, and events filtered by intents."""

import asyncio
import contextlib
import json
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from . import shapes
from .records import APP, GUILD, TOKEN, new_id

GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1, 1 << 9, 1 << 12, 1 << 15
_MEMBERS_AND_PRESENCES = 1 << 1 | 1 << 8
DISPATCH, HEARTBEAT, IDENTIFY, PRESENCE, RESUME = 0, 1, 2, 3, 6
INVALID_SESSION, HELLO, HEARTBEAT_ACK = 9, 10, 11


class NotAcknowledged(AssertionError):
    """Discord would tell this person that the application did not respond."""


@dataclass(eq=False)
class _Socket:
    ws: web.WebSocketResponse
    transport: asyncio.Transport
    outbox: asyncio.Queue = field(default_factory=asyncio.Queue)
    silent: bool = False

    def send(self, op, data=None, **more):
        if not self.silent:
            self.outbox.put_nowait(json.dumps({"op": op, "d": data, "s": None, "t": None} | more))


@dataclass(eq=False)
class _Session:
    intents: int
    socket: _Socket | None
    events: list = field(default_factory=list)

    def dispatch(self, name, data):
        self.events.append((name, data))
        if self.socket:
            self.socket.send(DISPATCH, data, t=name, s=len(self.events))


class Gateway:
    def __init__(self, world, heartbeat_seconds):
        self.identifies = []
        self._world = world
        self._heartbeat_seconds = heartbeat_seconds
        self._sessions = {}
        self._sockets = []
        self._early_closes = 0

    @property
    def url(self):
        return self._world.origin.replace("http", "ws", 1)

    @property
    def open(self):
        return [session.socket for session in self._sessions.values() if session.socket]

    def dispatch(self, name, payload, intent=0):
        """`payload` is told whether the session may read content. One that is away gets it on RESUME."""
        for session in self._sessions.values():
            if session.intents & intent == intent:
                session.dispatch(name, payload(bool(session.intents & MESSAGE_CONTENT)))
        self._world.changes.notify()

    def drop(self, *, resumable=True):
        """Cut the connections, with no closing handshake."""
        for socket in list(self._sockets):
            socket.transport.abort()
            self._forget(socket)
        if not resumable:
            self._sessions.clear()

    def close_before_hello(self, times=1):
        """Close the next connections as soon as they open."""
        self._early_closes = times

    def silence(self):
        """Leave the connections open, but send nothing on them."""
        for socket in self._sockets:
            socket.silent = True

    async def serve(self, request):
        socket = _Socket(web.WebSocketResponse(), request.transport)
        await socket.ws.prepare(request)
        if self._early_closes:
            self._early_closes -= 1
            await socket.ws.close(code=1001)
            return socket.ws
        self._sockets.append(socket)
        socket.send(HELLO, {"heartbeat_interval": int(self._heartbeat_seconds * 1000)})
        writer = asyncio.create_task(self._write(socket))
        try:
            async for frame in socket.ws:
                if frame.type is WSMsgType.TEXT and not socket.silent:
                    if code := self._read(socket, frame.json()):
                        await socket.ws.close(code=code)
                    self._world.changes.notify()
        finally:
            writer.cancel()
            self._forget(socket)
        return socket.ws

    def _forget(self, socket):
        self._sockets = [other for other in self._sockets if other is not socket]
        for session in self._sessions.values():
            if session.socket is socket:
                session.socket = None
        self._world.changes.notify()

    async def _write(self, socket):
        with contextlib.suppress(ConnectionError):
            while True:
                await socket.ws.send_str(await socket.outbox.get())

    def _read(self, socket, frame):
        """The code to close with, if any."""
        op, data = frame["op"], frame.get("d")
        if op in (IDENTIFY, RESUME):
            if data["token"].removeprefix("Bot ") != TOKEN:
                return 4004
            return self._identify(socket, data["intents"]) if op == IDENTIFY else self._resume(socket, data)
        if op == HEARTBEAT:
            return socket.send(HEARTBEAT_ACK)
        if op != PRESENCE:
            self._world.violations.append(f"gateway: op {op} is unknown to the stand-in")
            return 4001
        return None

    def _identify(self, socket, intents):
        world = self._world
        self.identifies.append(intents)
        if intents & _MEMBERS_AND_PRESENCES or (intents & MESSAGE_CONTENT and not world.message_content):
            return 4014
        session = self._sessions[id := new_id()] = _Session(intents, socket)
        ready = {
            "v": 10,
            "user": shapes.me(),
            "guilds": [{"id": GUILD, "unavailable": True}] if world.in_guild else [],
            "session_id": id,
            "resume_gateway_url": self.url,
            "application": {"id": APP, "flags": shapes.application(world)["flags"]},
        }
        session.dispatch("READY", ready)
        if world.in_guild and intents & GUILDS:
            session.dispatch("GUILD_CREATE", shapes.joined_guild(world))
        return None

    def _resume(self, socket, data):
        session = self._sessions.get(data["session_id"])
        if session is None:
            return socket.send(INVALID_SESSION, False)
        session.socket = socket
        for number, (name, payload) in enumerate(session.events, 1):
            if number > (data["seq"] or 0):
                socket.send(DISPATCH, payload, t=name, s=number)
        return session.dispatch("RESUMED", {})
