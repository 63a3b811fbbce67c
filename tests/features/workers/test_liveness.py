"""Workers that die, fall silent or cannot be probed."""

import asyncio
import os
import signal

import pytest

from pinard_core.app.daemon.process import run
from pinard_core.bus.credentials import connect
from pinard_core.bus.view import View
from pinard_core.client.public import PUBLIC
from pinard_core.config_files.loader import load
from pinard_core.features.workers.daemon import workers
from pinard_core.host.local import LocalHost
from pinard_core.model.commands import LOCAL
from pinard_core.model.events import Notice, TurnEnded
from tests.support.site import eventually, is_alive, until_exists


async def kill_worker(site, id, launch):
    session = await site.session(id, launch=launch, runtime="running")
    os.kill(session.worker_pid, signal.SIGKILL)


@pytest.mark.long
async def test_after_three_recoveries_in_a_row_a_person_is_asked(site):
    gate = site.folder / "gate"
    await site.up(runtime="process")
    id = await site.spawn(f"!wait {gate}")
    await kill_worker(site, id, 1)
    await kill_worker(site, id, 2)
    await site.session(id, launch=3, runtime="running")
    await site.crash("daemon")
    await kill_worker(site, id, 3)
    await kill_worker(site, id, 4)
    ask = await site.ask("session_lost")
    await site.decide(ask, "ack")
    assert (await site.session(id, state="stuck")).launch == 4

    await site.decide(ask, "retry")
    await kill_worker(site, id, 5)
    await site.session(id, losses=1)
    gate.touch()
    await site.send(id, "hello")
    await site.session(id, state="idle", losses=0, launch=6)
    assert not site.asks()


async def test_recovery_brings_back_no_session_that_was_killed_or_whose_breaker_tripped(site):
    await site.up(runtime="process", circuit_breaker=1, vigne={"tests": "false"})
    id = await site.spawn("!commit a.txt bad")
    await site.prompted("The pipeline failed")
    await site.send(id, "!commit a.txt worse")
    ask = await site.ask("circuit_breaker")
    await kill_worker(site, id, 1)
    assert (await site.session(id, runtime="stopped")).launch == 1

    await site.decide(ask, "kill")
    await site.session(id, state="terminated")
    await site.crash("daemon")
    # A whole turn of another session shows that the new daemon has tended every one.
    await site.event(await site.spawn("hello"), TurnEnded)
    assert (await site.session(id, state="terminated", runtime="stopped")).launch == 1


async def test_a_silent_turn_is_stuck_until_its_next_sign_of_life(site):
    first, second = site.folder / "first", site.folder / "second"
    await site.up(runtime="process", permissions="ask")
    asking = await site.spawn("!run touch a")
    await site.session(asking, state="needs_input")
    id = await site.spawn(f"!do {until_exists(first)}\n!say alive\n!wait {second}")
    pid = (await site.session(id, state="working", runtime="running")).worker_pid
    site.configure(stuck_seconds=0.5)
    await site.session(id, state="stuck", reason="silent")
    card = (await site.event(id, Notice, lambda notice: "silent" in notice.card.title)).card
    assert [button.action for button in card.buttons] == [f"interrupt:{id}", f"kill:{id}"]
    assert (await site.session(asking)).state == "needs_input"

    seen = []
    site.view.listeners.append(lambda record: record.id == id and seen.append(record.state))
    first.touch()
    await eventually(lambda: "working" in seen and seen[-1] == "stuck")
    await site.interrupt(id)
    assert (await site.session(id, state="idle")).worker_pid == pid


class Unanswering(LocalHost):
    def __init__(self, vignoble):
        super().__init__(vignoble)
        self.answering, self.probes = False, 0

    async def probe(self, session):
        self.probes += 1
        return await (super().probe(session) if self.answering else asyncio.Future())


async def test_no_session_ends_when_every_probe_times_out(nats_server, site, monkeypatch):
    monkeypatch.setattr(workers, "_PROBE_SECONDS", 0.02)
    monkeypatch.setattr(workers, "pauses", lambda *_: iter(lambda: 0.02, None))
    site.env["PINARD_NATS_URL"] = nats_server.access.url
    site.configure(runtime="process")
    vignoble, ready, gate = site.vignoble, asyncio.Event(), site.folder / "gate"
    host = Unanswering(vignoble)
    daemon = asyncio.create_task(run(vignoble, load(vignoble), host, ready.set))
    try:
        await asyncio.wait_for(ready.wait(), 60)
        async with connect(vignoble, LOCAL) as site.bus, View.follow(site.bus, *PUBLIC) as site.view:
            id = await site.spawn(f"!wait {gate}")
            await site.prompted("!wait")
            await eventually(lambda: host.probes > 10)
            session = await site.session(id, state="detecting", reason="probe_failed", busy=True)
            assert (session.launch, session.losses, is_alive(session.worker_pid)) == (1, 0, True)
            host.answering = True
            await site.session(id, state="working", worker_pid=session.worker_pid)
    finally:
        daemon.cancel()
        await asyncio.wait([daemon])
        await host.close()
