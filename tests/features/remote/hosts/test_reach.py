"""What the credentials of a host and of its workers can do on the test's own server."""

import asyncio
import contextlib
import json

import pytest

from pinard_core.bus import remote_worker, subjects
from pinard_core.bus.client import Bus
from pinard_core.bus.connection import Connection
from pinard_core.bus.credentials import DAEMON, Keyring, connect
from pinard_core.features.remote.model import RemoveHost
from pinard_core.host.orders import REPORT, Report
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.names import digest
from pinard_core.model.record import Record
from tests.support.site import eventually

pytestmark = pytest.mark.long

PULL = json.dumps({"batch": 1, "expires": 10**9, "no_wait": True}).encode()


async def test_a_stolen_credential_reaches_only_its_own_sessions(site, estate):
    await estate.up(max_workers=1, people={"one": {"role": "admin"}})
    other = await site.session(await site.spawn("theirs"), host="", state="idle")
    one = await estate.host("one", slots=2)
    own = await site.session(await site.spawn("mine"), host="one", state="idle")
    await one.crash()
    names, host = site.bus.subjects, one.membership.credential
    worker = Keyring(site.vignoble).remote_worker(own).but(url=host.access.url, ca=host.access.ca)
    file = await site.bus.put_file("theirs.txt", "text/plain", b"secret")
    mine, theirs = names.inbox(own.address), names.inbox(other.address)
    view_key = f"$KV.{names.own('view')}.live.sessions.forged"
    forbidden = [
        theirs.subject,
        view_key,
        names.command("local", "kill"),
        names.agent(other.address, "events.agent_idle"),
        names.agent(other.address, "call"),
        names.agent(own.address, "events.notice"),
        names.fetch_chunk("*", "*"),
        names.chunk(digest(other.id), f"{digest(file.id)}-0"),
        f"$JS.API.CONSUMER.MSG.NEXT.{theirs.stream}.{theirs.name}",
        f"$JS.API.CONSUMER.INFO.{theirs.stream}.{theirs.name}",
        f"$JS.ACK.{theirs.stream}.{theirs.name}.1.1.1.1.0",
        f"$JS.API.STREAM.INFO.KV_{names.own('view')}",
        names.gate(host.principal) + ".steer",
    ]
    permitted = [f"$JS.API.CONSUMER.INFO.{mine.stream}.{mine.name}", names.agent(own.address, "call")]

    async def stored():
        streams = (subjects.INBOXES, subjects.EVENTS, names.own("commands"))
        async with connect(site.vignoble, DAEMON) as bus:
            return [await bus.connection.last_sequence(stream) for stream in streams]

    before, overheard = await stored(), []
    async with contextlib.AsyncExitStack() as stack:

        async def raw(access):
            bus = await stack.enter_async_context(Bus.connect(access.but(gate=""), "test", "stolen"))
            return bus.connection

        by_gate, live, as_host = [
            await raw(a) for a in (worker, worker.but(jwt=worker.live_jwt), host.access)
        ]
        for connection in (by_gate, live, as_host):
            for subject in (">", "pinard.>", names.agent(other.address, "btw"), names.order("*", "*")):
                await stack.enter_async_context(connection.listen(subject, overheard.append))
            for subject in (*forbidden, *permitted, REPORT):
                for route in ("", f"{worker.gate}.", f"{host.access.gate}."):
                    # An answer that is aimed at a stream would be stored there.
                    for reply in (theirs.subject, view_key):
                        await connection.pass_on(route + subject, PULL, reply)
        for subject in forbidden:
            answer = await by_gate.request(f"{worker.gate}.{subject}", PULL, 30)
            assert b"only its own session" in answer.data, subject
        assert mine.name in (await by_gate.request(f"{worker.gate}.{permitted[0]}", b"", 30)).data.decode()

        stolen = await stack.enter_async_context(Bus.connect(host.access, "test", "stolen"))
        claim = Report(capacity=one.machine.capacity, running={}, held={own.id: 0, other.id: 0}, busy=())
        assert json.loads(await stolen.ask_daemon(REPORT, claim, 30))["fenced"] == {other.id: 0}
        assert await stored() == before
        assert not [entry async for entry in site.bus.view.entries("live.sessions.forged")]
        assert "still there" in await site.btw(other.id, "still there")
        assert overheard == []

        # A file is reached by its id, which only the message that carries it tells.
        gated = await stack.enter_async_context(Bus.connect(worker, "test", "stolen"))
        assert await gated.get_file(file) == b"secret"
        await remote_worker.leave_to_push(gated, own)
        await site.command(RemoveHost, host="one", force=True)
        with pytest.raises((Refused, Unavailable)):
            await gated.ask_daemon(remote_worker.PUSH, Record(), 5)
        await eventually(lambda: not (live.connected or as_host.connected), "the server has shut them out")
    for access in (worker, worker.but(jwt=worker.live_jwt), host.access):
        connection = Connection(access.but(gate=""))
        with pytest.raises(Unavailable, match=r"(?i)authorization|EOF"):
            await asyncio.wait_for(connection.open("stolen", patient=False), 60)
        await connection.close()
