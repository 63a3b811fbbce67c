"""A killed server brings back an older value of each key that was overwritten and then deleted."""

import asyncio

import pytest

from pinard_core.bus.credentials import connect
from pinard_core.bus.server.settings import OwnServer
from pinard_core.bus.view import View, key
from pinard_core.client.records import open_store
from pinard_core.daemon.publisher import Publisher
from pinard_core.model.sessions import Session
from pinard_core.system.service import in_background, retry_forever
from tests.support.configured_nats import ConfiguredNats, a_vignoble
from tests.support.records import a_session
from tests.support.site import PATIENCE, eventually

pytestmark = pytest.mark.long
LIVE, ENDED = a_session(), a_session(state="done")


async def end_a_session(bus):
    for record in (LIVE, LIVE, LIVE, ENDED):
        await bus.view.put(key(Session.table, LIVE.id, ended=record.ended), record)
    await bus.view.remove(key(Session.table, LIVE.id, ended=False))
    await bus.view.put("ended.other.later", ENDED)


async def test_a_surface_that_loaded_a_session_which_came_back_hears_that_it_has_ended(tmp_path):
    (own := OwnServer(vignoble := a_vignoble(tmp_path))).prepare()
    async with ConfiguredNats(own.command()) as server, connect(vignoble, "daemon") as bus:
        await bus.set_up()
        await end_a_session(bus)
        # As if it had come back before this surface started.
        await bus.view.put(key(Session.table, LIVE.id, ended=False), LIVE)
        async with View.follow(bus, Session) as view:
            assert view.live(Session)
            async with in_background(Publisher(open_store(vignoble), bus).tidy_forever()):
                await view.until(lambda: not view.live(Session), PATIENCE)

                async def is_clean():
                    return not await retry_forever(lambda: bus.view.keys("live.>"))

                await eventually(is_clean)
                await end_a_session(bus)
                reconnected = asyncio.Event()
                with bus.connection.on_reconnect(reconnected.set):
                    await server.stop()
                    await server.start()
                    await reconnected.wait()
                await eventually(is_clean)
