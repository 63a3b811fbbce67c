"""A client that knows only NATS, and the Go tool's subjects and payloads."""

import contextlib
import json

import nats

from pinard_core.model.events import TurnEnded
from tests.support.site import PATIENCE

NOW = "2026-01-02T03:04:05.678Z"


async def test_its_inbox_btw_and_interrupt_are_understood(nats_server, site):
    await site.up(env={"PINARD_NATS_URL": nats_server.access.url})
    id = await site.spawn("!wait never")
    await site.prompted("!wait never")
    agent = f"pinard.test.parcelles.api.agents.{id}"

    async with contextlib.AsyncExitStack() as stack:
        client = await nats.connect(nats_server.access.url)
        stack.push_async_callback(client.close)

        async def publish(channel, sender, **fields):
            payload = fields | {"from": sender, "timestamp": NOW}
            await client.publish(f"{agent}.{channel}", json.dumps(payload).encode())

        replies = await client.subscribe(f"{agent}.events.btw_reply")
        await publish("inbox", "pinard", message="from a person", _session=id)
        await publish("inbox", "daemon", message="from a watcher", type="pipeline_failed", mr=3, attempt=1)
        await publish("btw", "conductor", message="how far?", btw_id="ab12cd34", inject=False)
        reply = json.loads((await replies.next_msg(PATIENCE)).data)
        assert (reply["btw_id"], reply["response"], reply["_project"]) == (
            "ab12cd34",
            "echo: how far?",
            "api",
        )
        assert reply["_agentSessionId"]
        assert reply["timestamp"]

        await publish("interrupt", "conductor", reason="wrong approach")
        await site.event(id, TurnEnded, lambda turn: "from a watcher" in turn.summary)

    turns = await site.events(id, TurnEnded)
    assert [turn.outcome for turn in turns] == ["interrupted", "finished", "finished"]
    assert turns[1].summary == "echo: from a person"
