"""One request, from someone who may make it, and the ways to answer it."""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from pinard_bot.model.cards import said
from pinard_bot.model.platform import Click, Incoming, Message, Shortcut
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
from pinard_core.client.request import Request
from pinard_core.model.cards import Card
from pinard_core.model.commands import AnyCommand, Command, Query, Result
from pinard_core.model.errors import PinardError
from pinard_core.model.record import Record
from pinard_core.model.roles import Actor

R = TypeVar("R", bound=Record)


def in_chat(context: Context) -> bool:
    """Whether people see threads and cards change, as they do not in the terminal or on the dashboard."""
    return context.platform.limits.threads and not context.local


@dataclass(frozen=True)
class Call:
    context: Context
    incoming: Incoming
    actor: Actor
    request: Request

    @property
    def message(self) -> Message | None:
        """The message that made the request, or that it was made about."""
        if isinstance(self.incoming, Shortcut):
            return self.incoming.message
        return self.incoming if isinstance(self.incoming, Message) else None

    @property
    def from_card(self) -> bool:
        """Whether it is a click on a card that all can see, and that will show the outcome."""
        return (
            isinstance(self.incoming, Click) and bool(self.incoming.origin.message) and in_chat(self.context)
        )

    def tell(self, *cards: Card) -> None:
        """Answer the speaker alone."""
        self.context.poster.tell(self.incoming, *cards)

    def say(self, text: str) -> None:
        self.tell(said(text))

    def done(self) -> None:
        """Give no answer, because the chat itself shows the outcome."""
        if dismiss := self.incoming.dismiss:
            self.context.tasks.schedule(("dismiss", self.incoming.id), partial(_quietly, dismiss))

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


async def _quietly(dismiss: Callable[[], Awaitable[None]]) -> None:
    with contextlib.suppress(PinardError):
        await retry(dismiss)
