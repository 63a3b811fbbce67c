"""The one path that every command takes: repeat, speaker, rate, role, effect, audit."""

import asyncio
import logging
import time

from pinard_core.bus.client import decode
from pinard_core.bus.streams import COMMAND_SECONDS
from pinard_core.daemon.change import Change
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.tables import Served
from pinard_core.model.commands import BOT, COMMANDS, LOCAL, Audit, Command, Result
from pinard_core.model.enrolment import Enrolment, check_from_afar
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.limits import RateLimit
from pinard_core.model.names import digest
from pinard_core.model.roles import Actor, local_admin
from pinard_core.model.text import clip, headline

log = logging.getLogger(__name__)


class Commands:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._rate = RateLimit()
        self._handlers = {verb: handler for duty in daemon.duties for verb, handler in duty.verbs.items()}

    async def serve_forever(self) -> None:
        bus = self._daemon.bus
        while True:
            message = await bus.connection.next(bus.subjects.daemon_commands)
            principal, verb = message.subject.split(".")[3:]
            if verb in COMMANDS and (command := decode(COMMANDS[verb], message)):
                await self._serve(principal, command, message.metadata.timestamp.timestamp())
            await bus.connection.acknowledge(message)

    async def forget_forever(self) -> None:
        while True:
            await asyncio.to_thread(self._daemon.store.disk.forget, Served, time.time() - COMMAND_SECONDS)
            await asyncio.sleep(COMMAND_SECONDS / 7)

    async def _serve(self, principal: str, command: Command, given_at: float) -> None:
        store, bus = self._daemon.store, self._daemon.bus
        served_id = digest(f"{principal} {command.id}")
        reply = bus.subjects.result(principal, command.id)
        if served := store.get(Served, served_id):
            return await bus.connection.announce(reply, served.result.encode())
        try:
            actor = self._identify(principal, command)
            if not isinstance(command, Audit):
                # By when it was given: commands that waited out a stopped daemon are no flood.
                self._rate.count(actor.name, given_at)
        except Refused as error:
            # A flood is refused without touching the disk.
            return await bus.connection.announce(reply, Result.of(error).encode())

        def conclude(change: Change, result: Result) -> None:
            change.save(Served(id=served_id, result=result))
            change.answer(reply, result)
            self._audit(change, command, actor, result)

        try:
            with store.change() as change:
                conclude(change, await self._carry_out(change, command, actor))
        except PinardError as error:
            with store.change() as change:
                conclude(change, Result.of(error))

    def _identify(self, principal: str, command: Command) -> Actor:
        if principal == LOCAL:
            return local_admin(command.speaker)
        if principal == BOT:
            return self._daemon.config.directory().identify(command.speaker)
        if enrolment := self._daemon.store.live(Enrolment).get(principal):
            check_from_afar(command)
            return enrolment.holder.actor(self._daemon.config.directory(), command.speaker)
        raise Refused(f"'{principal}' may not give commands.")

    async def _carry_out(self, change: Change, command: Command, actor: Actor) -> Result:
        if isinstance(command, Audit):
            return Result(text="Recorded.")
        if not command.for_strangers:
            actor.require(command.role, command.verb)
        try:
            return await self._handlers[command.verb](self._daemon, change, command, actor)
        except PinardError:
            raise
        except Exception as error:
            # Otherwise the bus would deliver the command again, and stop the daemon each time.
            log.exception("%s failed", command.verb)
            raise PinardError(f"Pinard failed at this ({error!r}). See `pinard logs daemon`.") from error

    def _audit(self, change: Change, command: Command, actor: Actor, result: Result) -> None:
        if isinstance(command, Audit):
            action, target, detail, refused = command.action, command.target, command.detail, command.refused
        else:
            refused = result.status != "done"
            action, target = command.verb, result.session or command.named
            detail = f"{command.gist} ({headline(result.text, 200)})" if refused else command.gist
        detail = self._daemon.redact(detail.strip())
        change.audit(
            actor.name, actor.speaker.surface, action, clip(target, 100), clip(detail, 400), refused=refused
        )
