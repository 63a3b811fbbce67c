"""The one path that every command takes: repeat, speaker, rate, role, effect, audit."""

import asyncio
import logging
import time
from collections.abc import Callable

from pinard_core.bus.client import decode
from pinard_core.bus.streams import COMMAND_SECONDS
from pinard_core.daemon.context import Daemon, identify
from pinard_core.daemon.records import Served
from pinard_core.daemon.sight import check_sight
from pinard_core.model.commands import COMMANDS, Audit, Command, Result, Spawn
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.limits import RateLimit
from pinard_core.model.names import digest
from pinard_core.model.remote.enrolment import Enrolment
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Origin
from pinard_core.model.text import clip, headline
from pinard_core.model.titles import titled
from pinard_core.store.change import Change
from pinard_core.system import disk_space, logs
from pinard_core.verbs import on_laptop

log = logging.getLogger(__name__)

# Scripts and conductors read these surfaces' answers.
_NEED_IDS = ("cli", "conductor")
# These can find a session by its merge request, so only the result names it.
_BY_NUMBER = ("track-mr", "untrack-mr")
NO_ROOM = Result(
    status="waiting",
    text="Pinard's disk is full, so nothing was done yet. The command waits, and runs when there is room.",
)


class Commands:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._rate = RateLimit()

    async def serve_forever(self) -> None:
        bus = self._daemon.bus
        while True:
            message = await bus.connection.next(bus.subjects.daemon_commands)
            principal, verb = bus.subjects.sender_in(message.subject)
            if verb in COMMANDS and (command := decode(COMMANDS[verb], message)):
                await self._serve(principal, command, message.metadata.timestamp.timestamp())
            await bus.connection.acknowledge(message)

    async def forget_forever(self) -> None:
        while True:
            await asyncio.to_thread(self._daemon.store.disk.forget, Served, time.time() - COMMAND_SECONDS)
            await asyncio.sleep(COMMAND_SECONDS / 7)

    async def _serve(self, principal: str, command: Command, given_at: float) -> None:
        bus = self._daemon.bus
        reply = bus.subjects.result(principal, command.id)
        if result := served(self._daemon, principal, command.id):
            await bus.connection.announce(reply, result.encode())
            return
        try:
            actor = self._identify(principal, command)
            if not isinstance(command, Audit):
                # By when it was given: commands that waited out a stopped daemon are no flood.
                self._rate.count(actor.name, given_at)
        except Refused as error:
            # A flood is refused without touching the disk.
            await bus.connection.announce(reply, (result := Result.of(error)).encode())
        else:
            try:
                result = await carry_out(self._daemon, principal, command, actor)
            except OSError as error:
                if disk_space.ran_out(error):
                    await bus.connection.announce(reply, NO_ROOM.encode())
                raise
        for listener in self._daemon.on_served:
            listener(command, result, max(0, time.time() - given_at))

    def _identify(self, principal: str, command: Command) -> Actor:
        actor = identify(self._daemon, principal, command.speaker)
        if principal in self._daemon.store.live(Enrolment):
            check_from_laptop(command)
        return actor


def check_from_laptop(command: Command) -> None:
    if not on_laptop(command.verb):
        raise Refused(f"To {command.verb} you need the server's machine.")
    # An origin in chat would have the bot answer there, as if someone had typed the command.
    if getattr(command, "origin", None) not in (None, Origin(surface="cli")):
        raise Refused("A laptop cannot speak for a chat.")


def served(daemon: Daemon, principal: str, id: str) -> Result | None:
    """The first answer to the command with that id, if it has had one."""
    record = daemon.store.get(Served, _served_id(principal, id))
    return record.result if record else None


def _served_id(principal: str, id: str) -> str:
    return digest(f"{principal} {id}")


async def carry_out(
    daemon: Daemon,
    principal: str,
    command: Command,
    actor: Actor,
    check: Callable[[Change], None] = lambda _: None,
) -> Result:
    """Carry out a command, one at a time. `check` sees what it would change, and can refuse it all."""

    def conclude(change: Change, result: Result) -> Result:
        _audit(daemon, change, command, actor, result)
        if actor.speaker.surface not in _NEED_IDS:
            text = titled(result.text, change.names_in(result.text, in_answer=True))
            result = result.but(text=text, card=result.card and change.titled(result.card))
        change.save(Served(id=_served_id(principal, command.id), result=result))
        change.answer(daemon.bus.subjects.result(principal, command.id), result)
        return result

    async def attempt() -> Result:
        try:
            with daemon.store.change() as change:
                check_sight(daemon, principal, actor, command)
                result = await _handle(daemon, change, command, actor)
                if command.verb in _BY_NUMBER:
                    check_sight(daemon, principal, actor, result)
                check(change)
                return conclude(change, result)
        except PinardError as error:
            with daemon.store.change() as change:
                return conclude(change, Result.of(error))

    with logs.about(command=command.id):
        async with daemon.commanding:
            result = await attempt()
        for session in (result.session, *result.more_sessions):
            with logs.about(session=session):
                why = "" if result.status == "done" else f": {headline(result.text, 200)}"
                log.info("%s by %s: %s%s", command.verb, actor.name, result.status, why)
        return result


async def _handle(daemon: Daemon, change: Change, command: Command, actor: Actor) -> Result:
    if isinstance(command, Audit):
        return Result(text="Recorded.")
    if not command.for_strangers:
        actor.require(command.role, command.verb)
    handlers = {verb: handler for duty in daemon.duties for verb, handler in duty.verbs.items()}
    try:
        return await handlers[command.verb](daemon, change, command, actor)
    except PinardError:
        raise
    except Exception as error:
        if disk_space.ran_out(error):
            raise
        # Otherwise the bus would deliver the command again, and stop the daemon each time.
        log.exception("%s failed", command.verb)
        raise PinardError(f"Pinard failed at this ({error!r}). See `pinard logs daemon`.") from error


def _audit(daemon: Daemon, change: Change, command: Command, actor: Actor, result: Result) -> None:
    if isinstance(command, Audit):
        action, target, detail, refused = command.action, command.target, command.detail, command.refused
    else:
        refused = result.status != "done"
        action, target = command.verb, result.session or command.named
        detail = f"{command.gist} ({headline(result.text, 200)})" if refused else command.gist
    detail = daemon.redact(detail.strip())
    private = isinstance(command, Spawn) and command.private
    change.audit(
        actor.name,
        actor.speaker.surface,
        action,
        clip(target, 100),
        clip(detail, 400),
        refused=refused,
        private=private,
    )
