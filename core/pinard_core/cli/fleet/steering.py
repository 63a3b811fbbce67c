"""Verbs that go straight to a worker, and so work while the daemon is down. A laptop's are relayed."""

from pinard_core.cli.call import Call
from pinard_core.client.identity import connect_as_user
from pinard_core.client.output import say
from pinard_core.model.messages import Steer
from pinard_core.system.local_user import new_id, speaker


async def _steer(call: Call) -> None:
    fields = {"id": new_id(), "speaker": speaker(), "deed": call.request.verb, **call.request.values}
    async with connect_as_user(call.vignoble) as client:
        say(await client.steer(Steer.model_validate(fields)))


send = btw = interrupt = _steer
