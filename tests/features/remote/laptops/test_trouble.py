"""A laptop that cannot reach the server, or asks too much of it."""

import asyncio

import pytest

from pinard_core.bus import joining
from pinard_core.bus.auth.access import Access
from pinard_core.bus.view import View
from pinard_core.client.identity import connect_as_user
from pinard_core.client.public import PUBLIC
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.limits import COMMANDS_A_MINUTE
from pinard_notifiers.desktop import process
from tests.support.configured_nats import free_port
from tests.support.site import PATIENCE


async def test_a_server_that_is_away_is_named_with_what_to_check():
    access = Access(url=f"wss://127.0.0.1:{free_port()}", gate="gate")
    with pytest.raises(Unavailable, match=rf"{access.url}: \[Errno \d+\].*`pinard up` runs there"):
        async with joining.connect(access, "test"):
            pass


@pytest.mark.long
async def test_the_limit_of_rate_refuses_a_verb_and_only_delays_popups(office, site, desktop, monkeypatch):
    await office.up(permissions="ask")
    laptop = await office.laptop("dev")
    for name, value in desktop.env.items():
        monkeypatch.setenv(name, value)
    await site.spawn("!run echo built")
    ask = await site.ask("permission")
    async with connect_as_user(laptop) as seat:
        with pytest.raises(Refused, match="300 commands a minute"):
            for _ in range(COMMANDS_A_MINUTE + 1):
                await View.load(seat.bus, *PUBLIC)
        following = asyncio.create_task(anext(seat.bus.view.entries("live.>", follow=True)))
        laptop.state.mkdir()
        popups = asyncio.create_task(process._on_each_screen(laptop, wait=False))
        shown = asyncio.create_task(desktop.popup(ask))
        try:
            await asyncio.wait([popups, shown], return_when=asyncio.FIRST_COMPLETED)
            assert not popups.done() and shown.result()
            assert await asyncio.wait_for(following, PATIENCE)
        finally:
            for task in (popups, shown, following):
                task.cancel()
            await asyncio.wait([popups, shown, following])
