"""One request, from someone who may make it."""

from dataclasses import dataclass

from pinard_bot.model.cards import said
from pinard_bot.model.grammar import Request
from pinard_bot.model.platform import Incoming
from pinard_bot.outbound.context import Context
from pinard_core.model.commands import Command, Result
from pinard_core.model.roles import Actor


@dataclass(frozen=True)
class Call:
    incoming: Incoming
    actor: Actor
    request: Request


async def carry_out(context: Context, call: Call, command: Command) -> Result:
    """Give the daemon a command, and the speaker its answer."""
    result = await context.bus.command(context.principal, command)
    context.poster.tell(call.incoming, result.card or said(result.text))
    return result
