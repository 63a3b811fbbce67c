"""Waiting for a command that the daemon finishes once the forge has answered."""

import contextlib

from pinard_core.bus.view import View
from pinard_core.features.tracking.model import Adoption
from pinard_core.model.commands import Result
from pinard_core.model.errors import Unavailable

_FORGE_SECONDS = 90


async def outcome(view: View, id: str) -> Result:
    """Wait for the adoption's result. A refusal is raised."""
    await view.catch_up()
    with contextlib.suppress(TimeoutError):
        await view.until(lambda: not view.current(Adoption, id), _FORGE_SECONDS)
    adoption = await view.get(Adoption, id)
    if not adoption or not adoption.result:
        raise Unavailable("The forge has not answered yet. `pinard status` shows the session once it does.")
    return adoption.result.checked()
