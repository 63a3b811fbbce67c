"""Reading the streams that no surface's credential covers."""

import json

from pinard_core.bus.credentials import DAEMON, connect


async def stored(site, stream, subject):
    """The last word of each message's subject, and its payload."""
    async with connect(site.vignoble, DAEMON) as bus:
        messages = bus.connection.read(stream, subject, follow=False)
        return [(message.subject.split(".")[-1], json.loads(message.data)) async for message in messages]
