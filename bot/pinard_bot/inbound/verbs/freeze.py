"""`freeze` and `thaw` in chat."""

from functools import partial

from pinard_bot.inbound.verbs.call import Call, carry_out
from pinard_bot.outbound.context import Context
from pinard_core.features.freeze.model import FreezeCommand, FreezeWork, Thaw


async def _give(kind: type[FreezeCommand], context: Context, call: Call) -> None:
    command = kind(id=call.incoming.id, speaker=call.incoming.speaker, vigne=call.request.target)
    await carry_out(context, call, command)


HANDLERS = {kind.verb: partial(_give, kind) for kind in (FreezeWork, Thaw)}
