"""The library's client, mended for a server that has gone silent without closing its sockets."""

import asyncio

from nats.aio.client import Client, Srv
from nats.aio.transport import TcpTransport


class ImpatientClient(Client):
    async def _connect_to_server(self, s: Srv) -> None:
        # The library can lose a cancellation among its errors, and would then reconnect for ever.
        if (task := asyncio.current_task()) and task.cancelling() and task is self._reconnection_task:
            raise asyncio.CancelledError
        self._hang_up()
        # The library's own time-out does not cover a websocket's handshake, which would wait five minutes.
        seconds = self.options["connect_timeout"] * (1 if len(self._server_pool) > 1 else 2)
        async with asyncio.timeout(seconds):
            await super()._connect_to_server(s)

    async def _attempt_reconnect(self) -> None:
        self._hang_up()
        await super()._attempt_reconnect()

    def _hang_up(self) -> None:
        """TLS would wait half a minute for the server's goodbye."""
        if isinstance(self._transport, TcpTransport) and self._transport._io_writer:
            self._transport._io_writer.transport.abort()
