"""Having a puppet conductor call its tools."""

import json
import secrets

from pinard_core.model.events import Answer
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import Origin

MAITRE = "api--maitre"
# No news starts a turn, so every turn is the test's own.
QUIET = {"batch_seconds": 3600}


def tool(tool, **arguments):
    return f"!tool {tool} {json.dumps(arguments)}"


async def order(site, conductor, *lines, by="tester", surface="cli", type=None):
    """The id of the turn."""
    session, id = await site.session(conductor), secrets.token_hex(8)
    text = "\n".join(["Do this.", *lines, f"!say end of {id}"])
    message = InboxMessage(id=id, message=text, sender=by, origin=Origin(surface=surface), type=type)
    await site.bus.connection.store(site.bus.subjects.inbox(session.address).subject, message.encode(), id)
    return id


async def told(site, conductor, *lines, **who):
    """What the tools answered in one turn."""
    id = await order(site, conductor, *lines, **who)
    return (await site.event(conductor, Answer, lambda answer: f"end of {id}" in answer.text)).text
