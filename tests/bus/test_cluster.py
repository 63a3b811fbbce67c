"""Pinard on the three nodes of `manifests/nats`."""

import os
import signal
import time
from functools import partial

import pytest

from pinard_bot.outbound.chat_state import Mark
from pinard_core.bus.credentials import DAEMON, connect
from pinard_core.bus.subjects import INBOXES
from pinard_core.model.events import Answer
from pinard_core.system.service import retry_forever
from tests.support.cluster import Cluster
from tests.support.site import eventually

# How nats-py calls aiohttp.
pytestmark = [
    pytest.mark.long,
    pytest.mark.filterwarnings("ignore:parameter 'timeout' of type:DeprecationWarning"),
]


@pytest.fixture
async def cluster(tmp_path):
    async with Cluster(tmp_path / "cluster") as cluster:
        yield cluster


async def groups(bus):
    """Who holds each stream and each durable consumer."""
    jetstream, call = bus.connection.jetstream, bus.connection.call
    found = {}
    for stream in await call(jetstream.streams_info):
        name = stream.config.name
        found[name] = stream.cluster
        for consumer in await call(lambda name=name: jetstream.consumers_info(name)):
            if consumer.config.durable_name:
                found[name, consumer.name] = consumer.cluster
    return found


async def whole(bus, count):
    """Once that many have a leader and two replicas that are up to date."""

    async def look():
        found = await retry_forever(lambda: groups(bus))
        current = [
            g
            for g in found.values()
            if g and g.leader and [r.current for r in g.replicas or ()] == [True] * 2
        ]
        return found if len(current) == len(found) == count else None

    return await eventually(look, "three current copies of everything")


@pytest.mark.parametrize(("scheme", "how"), [("tls", signal.SIGKILL), ("wss", signal.SIGSTOP)])
async def test_work_goes_on_without_the_node_that_leads_the_inbox(cluster, site, scheme, how):
    await site.up(env=cluster.env(scheme), vigne={"tests": {"command": "true"}})
    id = await site.spawn("!run echo $((6 * 7))th")
    ask = await site.ask("permission")
    inbox = site.bus.subjects.inbox((await site.session(id)).address)
    texts = [f"message {n}" for n in range(6)]

    async with connect(site.vignoble, DAEMON) as bus:
        # Eleven streams, the daemon's two consumers and the session's two.
        node = cluster.named((await whole(bus, 15))[INBOXES, inbox.name].leader)
        for text in texts[:2]:
            await site.send(id, text)
        os.kill(node.process.pid, how)
        began = time.monotonic()
        for text in texts[2:4]:
            await site.send(id, text)
        await site.decide(ask, "allow")
        await site.event(id, Answer, lambda answer: texts[3] in answer.text)
        print(f"{how.name}: all answered after {time.monotonic() - began:.1f} s")

        # On two nodes: new consumers, new readers, and a new daemon.
        await site.crash("daemon")
        other = await site.spawn("!commit a.txt hello")
        await site.decide(await site.ask("needs_approval"), "approve")
        await site.session(other, state="done")
        assert other in (await site.pinard("status", "--all", "--json")).out
        print(f"merged after {time.monotonic() - began:.1f} s")

        await node.stop()
        await node.start()
        await whole(bus, 15)

    # The node that came back is now needed for every write.
    await next(other for other in cluster.nodes if other is not node).stop(signal.SIGTERM)
    for text in texts[4:]:
        await site.send(id, text)
    await site.event(id, Answer, lambda answer: texts[-1] in answer.text)
    assert [answer.text for answer in await site.events(id, Answer)] == [
        "42th",
        *(f"echo: {t}" for t in texts),
    ]
    assert (site.repo / "a.txt").read_text().strip() == "hello"


async def test_a_node_that_is_catching_up_gives_no_old_values(cluster, site):
    await site.up(env=cluster.env())
    async with connect(site.vignoble, DAEMON) as bus:
        leader = (await whole(bus, 13))[bus.notes.stream.name].leader
        follower = next(node for node in cluster.nodes if node.name != leader)
        await follower.stop(signal.SIGTERM)
        for number in range(1, 301):
            await retry_forever(partial(bus.notes.put, "test.mark", Mark(revision=number)))
        await follower.start()
        for _ in range(200):
            assert await retry_forever(partial(bus.notes.records, "test.*", Mark)) == [Mark(revision=300)]
