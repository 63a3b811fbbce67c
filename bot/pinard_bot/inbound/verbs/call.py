"""One request, from someone who may make it, and the ways to answer it."""

from dataclasses import dataclass
from typing import Any, TypeVar

from pinard_bot.model.cards import said
from pinard_bot.model.platform import Incoming
from pinard_bot.outbound.context import Context
from pinard_core.client.request import Request
from pinard_core.model.cards import Card
from pinard_core.model.commands import AnyCommand, Command, Query, Result
from pinard_core.model.record import Record
from pinard_core.model.roles import Actor

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Call:
    context: Context
    incoming: Incoming
    actor: Actor
    request: Request

    def tell(self, *cards: Card) -> None:
        """Answer the speaker alone."""
        self.context.poster.tell(self.incoming, *cards)

    def say(self, text: str) -> None:
        self.tell(said(text))

    def command(self, verb: str = "", **changes: Any) -> Command:
        """The request as a command, perhaps under another verb."""
        incoming = self.incoming
        fields = {"id": incoming.id, "speaker": incoming.speaker, "origin": incoming.origin}
        return AnyCommand.of(verb or self.request.verb, **(fields | self.request.values | changes))

    async def give(self, command: Command | None = None) -> Result:
        """Give the daemon a command, by default the request's own, and the speaker its answer."""
        result = await self.context.bus.command(self.context.principal, command or self.command())
        self.tell(result.card or said(result.text))
        return result

    async def query(self, query: Query, kind: type[R]) -> R:
        return await self.context.bus.query(self.context.principal, query, kind)
