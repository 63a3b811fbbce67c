"""Serves the workers on hosts. The subject names a session, and how often it had moved when they got it."""

import contextlib
import json
import time

from pinard_core.bus import permissions, remote_proxy, remote_worker
from pinard_core.bus.connection import Msg, id_of
from pinard_core.daemon.context import Daemon
from pinard_core.model.commands import Result
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.events import EVENTS, WorkerEvent
from pinard_core.model.limits import RateLimit
from pinard_core.model.sessions import Session

_REQUESTS_A_MINUTE = 3000


class WorkerProxy:
    def __init__(self, daemon: Daemon) -> None:
        self._store = daemon.store
        self._names = daemon.bus.subjects
        self._connection = daemon.bus.connection
        self._rate = RateLimit(_REQUESTS_A_MINUTE)

    async def serve_forever(self) -> None:
        await self._connection.serve(self._names.remote_worker("*", "*") + ".>", self._serve)

    async def _serve(self, message: Msg) -> None:
        id, moves, wanted = message.subject.split(".", 5)[3:]
        own_replies = permissions.for_remote_worker(self._names, id, moves).reply_prefix + "."
        # One past the rate gets no answer, so its worker tries again and loses nothing.
        if not (
            message.reply.startswith(own_replies)
            and remote_proxy.within(self._rate, own_replies, time.monotonic())
        ):
            return
        try:
            session = self._store.get(Session, id)
            if not session or session.ended or not session.host or str(session.moves) != moves:
                raise Refused("This session has ended, or was moved to another machine.")
            with contextlib.suppress(Unavailable):
                await self._pass_on(session, wanted, message)
        except Refused as error:
            await self._refuse(wanted, message, error)

    async def _pass_on(self, session: Session, wanted: str, message: Msg) -> None:
        kind = EVENTS.get(wanted.removeprefix(self._names.agent(session.address, "events.")))
        if wanted == remote_worker.PUSH:
            await self._connection.announce(message.reply, Result(text="").encode())
        elif kind and issubclass(kind, WorkerEvent):
            subject = self._names.agent(session.address, f"events.{kind.type}")
            # Its id is mixed with the subject again, or it could have another's event dropped as a repeat.
            new = await self._connection.store(subject, message.data, id_of(message))
            receipt = {"stream": "", "seq": 0, "duplicate": not new}
            await self._connection.announce(message.reply, json.dumps(receipt).encode())
        else:
            data = remote_worker.passage(self._names, session.address, wanted, message.data)
            await self._connection.pass_on(wanted, data, message.reply)

    async def _refuse(self, wanted: str, message: Msg, error: Refused) -> None:
        plain = wanted == remote_worker.PUSH or wanted.endswith(".call")
        await self._connection.announce(
            message.reply, Result.of(error).encode() if plain else remote_proxy.refusal(error)
        )
