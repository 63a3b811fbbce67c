"""One call by a conductor: its caps, its reach, and its way to the commands that people use."""

import contextlib
import json
import secrets
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

from pinard_core.daemon import commands
from pinard_core.daemon.context import Daemon
from pinard_core.daemon.records import Served
from pinard_core.features.conductors.model import authority
from pinard_core.features.conductors.model.authority import SURFACE, ConductorUsage, Cost
from pinard_core.model.commands import Command, Result
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.events import TurnStarted
from pinard_core.model.messages import InboxMessage, ToolUse
from pinard_core.model.names import digest
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline
from pinard_core.store.change import Change, Records


def usage_of(records: Records, conductor: str) -> ConductorUsage:
    return records.live(ConductorUsage).get(conductor) or ConductorUsage(id=conductor)


def save_usage(change: Change, usage: ConductorUsage) -> None:
    if usage.stopped and not usage_of(change, usage.id).stopped:
        change.notify(authority.warning(usage), "urgent")
        change.audit(usage.id, SURFACE, "capped", usage.id, usage.stopped, refused=True)
    change.save(usage)


def turn_started(change: Change, conductor: str, event: TurnStarted) -> None:
    if authority.by_person(event.cause, event.origin) and (
        usage := change.live(ConductorUsage).get(conductor)
    ):
        change.save(authority.lifted(usage, event.message))


C = TypeVar("C", bound=Command)


class ToolCall:
    def __init__(self, daemon: Daemon, conductor: Session, use: ToolUse) -> None:
        if not (settings := daemon.config.conductors):
            raise Refused("Conductors have been turned off.")
        self.daemon = daemon
        self.authority = authority.authority_of(conductor, use.turn, daemon.config.directory())
        self._conductor = conductor
        self._settings = settings
        self._use = use
        # The same for the same call in one turn, so that an agent can repeat it after a crash.
        self.id = digest(json.dumps([conductor.id, self.authority.turn, use.tool, use.arguments]))
        if not self.authority.turn:
            self.id = secrets.token_hex(8)

    def count_call(self) -> bool:
        """Count this call. True once the turn has had more calls than it may."""
        most = self._settings.max_calls_per_turn
        with self.daemon.store.change() as change:
            usage = usage_of(change, self._conductor.id)
            usage = authority.called(usage, self.authority.turn, most, by_person=bool(self.authority.person))
            save_usage(change, usage)
        return usage.calls > most

    def check_running(self) -> None:
        if (usage := usage_of(self.daemon.store, self._conductor.id)).stopped:
            raise Refused(authority.refusal(usage))

    def spend(self, cost: Cost) -> None:
        """Count an action against its cap. Call it first, so that no crash leaves one uncounted."""
        settings = self._settings
        most = settings.max_spawns_per_hour if cost == "spawns" else settings.max_messages_per_hour
        with self.daemon.store.change() as change:
            save_usage(
                change, authority.charged(usage_of(change, self._conductor.id), cost, most, change.now)
            )
        self.check_running()

    @contextlib.contextmanager
    def checking(self, target: str = "") -> Iterator[None]:
        """Audit a refusal in this block, as it never reaches the command that would do so."""
        try:
            yield
        except Refused as error:
            with self.daemon.store.change() as change:
                self.audit(change, target, str(error), refused=True)
            raise

    def audit(self, change: Change, target: str, detail: str, *, refused: bool = False) -> None:
        detail = headline(self.daemon.redact(detail), 400)
        change.audit(self.authority.actor.name, SURFACE, self._use.tool, target, detail, refused=refused)

    def session(self, part: str, *, maitres_too: bool = False) -> Session:
        """The session of that name, if it is in reach."""
        session = self.daemon.store.session_named(part)
        with self.checking(session.id):
            self.authority.check_session(session, maitres_too=maitres_too)
        return session

    def command(self, kind: type[C], *, repeatable: bool = False, **fields: Any) -> C:
        """Make a command. Unless it is `repeatable`, a repeat in the same turn gets the first answer."""
        id = self.id
        earlier = commands.served(self.daemon, SURFACE, id)
        # What was refused is worth another try.
        while earlier and (repeatable or earlier.status != "done"):
            earlier = commands.served(self.daemon, SURFACE, id := digest(id))
        return kind(id=id, speaker=self.authority.actor.speaker, **fields)

    async def give(
        self,
        command: Command,
        cost: Cost | None = None,
        check: Callable[[Change], None] = lambda _: None,
    ) -> Result:
        """Carry out a command in the turn's role. A refusal is raised."""
        if result := commands.served(self.daemon, SURFACE, command.id):
            return result.checked()
        with self.checking(command.named):
            self.authority.require(command.role, command.verb)
        if cost:
            self.spend(cost)
        return (
            await commands.carry_out(self.daemon, SURFACE, command, self.authority.actor, check)
        ).checked()

    async def once(self, act: Callable[[], Awaitable[str]], *, unsure: str) -> str:
        """Do what cannot be checked afterwards. A repeat in the same turn gets the first answer.

        While it is not known whether the first try took effect, a repeat is refused with `unsure`.
        """
        earlier = self.daemon.store.get(Served, self.id)
        if earlier and (earlier.result.status == "done" or earlier.result.text == unsure):
            return earlier.result.checked().text
        self._remember(Result(status="refused", text=unsure))
        try:
            text = await act()
        except (Refused, UsageError) as error:
            self._remember(Result.of(error))
            raise
        self._remember(Result(text=text))
        return text

    def _remember(self, result: Result) -> None:
        with self.daemon.store.change() as change:
            change.save(Served(id=self.id, result=result))

    def message(self, text: str, type: str) -> InboxMessage:
        return InboxMessage(id=f"{type}:{self.id}", message=text, type=type, sender=self._conductor.id)
