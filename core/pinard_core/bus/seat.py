"""Who this machine's user is on the bus: the local admin or, on a laptop that has joined, one person."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import connect
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import LOCAL
from pinard_core.model.roles import Actor, Directory, Speaker, local_admin


@dataclass(frozen=True)
class Seat:
    bus: Bus
    principal: str

    def actor(self, directory: Directory, speaker: Speaker) -> Actor:
        """As the daemon will see them."""
        return local_admin(speaker)


@contextlib.asynccontextmanager
async def seated(vignoble: Vignoble, *, patient: bool = False) -> AsyncIterator[Seat]:
    async with connect(vignoble, LOCAL, patient=patient) as bus:
        yield Seat(bus, LOCAL)
