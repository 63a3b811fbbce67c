"""A worker on a host: its two connections, and what the daemon passes on for it.

Like a laptop, it gets no direct JetStream (see `remote_proxy`). Nor may one connection both answer
requests and take stored messages, as the right to answer would cover their acknowledgements, with any reply
subject.
"""

import asyncio
import contextlib
import re
from collections.abc import Callable
from functools import partial

from nats.aio.msg import Msg

from pinard_core.bus import remote_proxy
from pinard_core.bus.auth.access import Access
from pinard_core.bus.client import Bus
from pinard_core.bus.connection import Connection
from pinard_core.bus.subjects import Subjects
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.names import digest
from pinard_core.model.record import Record
from pinard_core.model.sessions import Address, Session
from pinard_core.system.service import retry_forever

# The request for leave to push, which the daemon answers itself.
PUSH = "push"

_SECONDS = 5


class RemoteWorkerConnection(Connection):
    """What is stored goes by the daemon's gate. What is live goes straight, on a second connection."""

    def __init__(self, access: Access) -> None:
        super().__init__(access)
        self._live = Connection(access.but(jwt=access.live_jwt, gate=""))

    async def open(self, name: str, *, patient: bool) -> None:
        if not self._live.connected:
            await self._live.open(name, patient=patient)
        await super().open(name, patient=patient)

    async def close(self) -> None:
        await asyncio.gather(self._live.close(), super().close())

    async def announce(self, subject: str, data: bytes) -> None:
        await self._live.announce(subject, data)

    def listen(  # type: ignore[override]
        self, subject: str, callback: Callable[[Msg], object]
    ) -> contextlib.AbstractAsyncContextManager[None]:
        if subject.startswith(self._access.reply_prefix):
            return super().listen(subject, callback)
        return self._live.listen(subject, callback)

    async def acknowledge(self, message: Msg) -> None:
        with contextlib.suppress(Unavailable):
            await self.request(message.reply, b"", _SECONDS)


def worker_connection(access: Access) -> Connection:
    return RemoteWorkerConnection(access) if access.live_jwt else Connection(access)


async def leave_to_push(bus: Bus, session: Session) -> None:
    """Before each push. A worker that is cut off waits here, and one that was replaced is refused.

    A push that had its leave can still be late. It lands before the successor's first, or git refuses it.
    """
    if session.host:
        await retry_forever(partial(bus.ask_daemon, PUSH, Record(), _SECONDS))


def passage(names: Subjects, address: Address, subject: str, data: bytes) -> bytes:
    """The body to pass on, if it is for the session's mailboxes, calls and uploads, or a known file."""
    own_chunk = re.escape(names.chunk(digest(address.session), "")) + r"[0-9a-f]{32}-\d{1,2}"
    if subject == names.agent(address, "call") or re.fullmatch(own_chunk, subject):
        return data
    # A file's name cannot be guessed, and no wildcard passes.
    if re.fullmatch(re.escape(names.fetch_chunk("", "")[:-1]) + r"[0-9a-f]{32}\.\d{1,4}", subject):
        return b""
    for consumer in (names.inbox(address), names.control(address)):
        own = f"{consumer.stream}.{consumer.name}"
        if subject == f"$JS.API.CONSUMER.MSG.NEXT.{own}":
            return remote_proxy.parsed(remote_proxy.Pull, data).encode()
        # Newer servers can put a domain and an account before the stream, and a token after the numbers.
        place = rf"{re.escape(own)}(\.\d+){{5}}"
        acknowledges = re.fullmatch(rf"\$JS\.ACK\.({place}|[\w-]+\.\w+\.{place}(\.\w+)?)", subject)
        if acknowledges or subject == f"$JS.API.CONSUMER.INFO.{own}":
            return b""
    raise Refused("A worker reaches only its own session.")
