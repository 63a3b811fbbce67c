"""`pinard track-mr`."""

from pinard_core.bus.view import View
from pinard_core.cli.call import Call, show_started
from pinard_core.client.adoptions import outcome
from pinard_core.client.identity import connect_as_user
from pinard_core.features.parcelles.model import ChangeParcelle
from pinard_core.features.tracking.model import Adoption, TrackMr


async def track_mr(call: Call) -> None:
    await adopt(call, TrackMr.model_validate(dict(call.command())))


async def adopt(call: Call, command: TrackMr | ChangeParcelle) -> None:
    """Print the session that looks after the merge request, once the forge has answered."""
    async with connect_as_user(call.vignoble) as client:
        await client.bus.command(client.principal, command)
        async with View.follow(client.bus, Adoption) as view:
            show_started(await outcome(view, command.adoption))
