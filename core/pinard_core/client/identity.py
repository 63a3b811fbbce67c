"""Who this machine's user is on the bus: the local admin or, on a laptop that has joined, one person."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import connect
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.commands import LOCAL, Command, Result
from pinard_core.model.limits import check_message
from pinard_core.model.messages import Steer
from pinard_core.model.remote.enrolment import Holder
from pinard_core.model.roles import Actor, Directory, Speaker, local_admin


@dataclass(frozen=True)
class ClientIdentity:
    bus: Bus
    principal: str
    # Only on a laptop.
    holder: Holder | None = None

    def actor(self, directory: Directory, speaker: Speaker) -> Actor:
        """The user's name and role, as the daemon will see them."""
        if not self.holder:
            return local_admin(speaker)
        if self.holder.name not in directory.people:
            return Actor(name=self.holder.name, role=None, speaker=speaker)
        return self.holder.actor(directory, speaker)

    async def steer(self, request: Steer) -> str:
        """Pass a request straight to the worker or, from a laptop, by way of the daemon."""
        from pinard_core.bus import remote_proxy, steering

        if self.holder:
            check_message(request.text)
            return await self.bus.ask_daemon(remote_proxy.STEER, request, steering.longest_wait(request))
        return await steering.steer(self.bus, self.principal, local_admin(request.speaker), request)


@contextlib.asynccontextmanager
async def connect_as_user(vignoble: Vignoble, *, patient: bool = False) -> AsyncIterator[ClientIdentity]:
    """Connect to the bus. On a laptop, the block ends with `Refused` when its access is revoked."""
    if vignoble.joined:
        from pinard_core.bus import joining

        ours = joining.credential(vignoble)
        async with joining.connect(ours.access, vignoble.name, patient=patient) as bus:
            yield ClientIdentity(bus, ours.principal, ours.holder)
    else:
        async with connect(vignoble, LOCAL, patient=patient) as bus:
            yield ClientIdentity(bus, LOCAL)


async def carry_out(vignoble: Vignoble, command: Command) -> Result:
    async with connect_as_user(vignoble) as client:
        return await client.bus.command(client.principal, command)
