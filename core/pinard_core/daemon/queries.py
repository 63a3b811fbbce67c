"""The one path that every query takes: rate, role, answer. It is apart from commands, and holds none up."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from pinard_core.bus import remote_proxy
from pinard_core.bus.client import Bus
from pinard_core.bus.connection import Msg
from pinard_core.daemon.context import Daemon, Duty, identify
from pinard_core.daemon.sight import check_sight
from pinard_core.model.commands import QUERIES, QUERY_SECONDS, Result
from pinard_core.model.errors import PinardError, Refused, Unavailable
from pinard_core.model.limits import EVENT_CHARACTERS, RateLimit
from pinard_core.model.names import pick
from pinard_core.model.text import clip

log = logging.getLogger(__name__)

# Each may run git on a large repository.
_AT_ONCE = 4


async def result_of(daemon: Daemon, work: Awaitable[str], seconds: float | None) -> Result:
    """The work's text, or why it has none. `seconds` is less than the asker waits, so they hear the cause."""
    try:
        async with asyncio.timeout(seconds):
            return Result(text=await work)
    except TimeoutError:
        return Result.of(Unavailable("That took too long. Try again later."))
    except PinardError as error:
        return Result.of(error).but(text=clip(daemon.redact(str(error)), EVENT_CHARACTERS))
    except Exception:
        log.exception("Failed at a request.")
        return Result.of(PinardError("Pinard failed at that. See `pinard logs daemon`."))


async def serve_requests(bus: Bus, subject: str, answer: Callable[[Msg], Awaitable[Result]]) -> None:
    """Answer each request on the subject in a task of its own, so that a slow one holds up no other."""

    async def serve(message: Msg) -> None:
        result = await answer(message)
        try:
            await bus.connection.announce(message.reply, result.encode())
        except Refused as too_large:
            await bus.connection.announce(message.reply, Result.of(too_large).encode())

    def take(message: Msg) -> None:
        # Else the asker could have the daemon publish for it, by naming any subject for the reply.
        if message.reply.startswith("_INBOX"):
            tasks.create_task(serve(message))

    async with asyncio.TaskGroup() as tasks, bus.connection.listen(subject, take):
        await asyncio.Future()


class Queries:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._answerers = {verb: answer for duty in daemon.duties for verb, answer in duty.queries.items()}
        self._rate = RateLimit(what="queries")
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def serve_forever(self) -> None:
        bus = self._daemon.bus
        await serve_requests(
            bus,
            bus.subjects.query("*", "*"),
            lambda m: self.answer(*bus.subjects.sender_in(m.subject), m.data),
        )

    async def answer(self, principal: str, verb: str, data: bytes) -> Result:
        """Answer one query. The result's text is the answer's record, as JSON."""
        return await result_of(self._daemon, self._answer(principal, verb, data), QUERY_SECONDS - 5)

    async def _answer(self, principal: str, verb: str, data: bytes) -> str:
        verb = pick("query", verb, self._answerers)
        query = remote_proxy.parsed(QUERIES[verb], data)
        actor = identify(self._daemon, principal, query.speaker)
        self._rate.count(actor.name, time.monotonic())
        actor.require(query.role, f"use {verb}")
        async with self._slots:
            check_sight(self._daemon, principal, actor, query)
            return (await self._answerers[verb](self._daemon, query, actor)).model_dump_json()


DUTY = Duty(lambda daemon: Queries(daemon).serve_forever())
