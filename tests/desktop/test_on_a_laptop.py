"""Popups on a laptop that has joined, over wss:// on loopback."""

import subprocess

import pytest

from pinard_core.model.remote.enrolment import Revoke
from tests.features.remote.laptops.conftest import Office


@pytest.mark.long
async def test_a_laptop_clicks_as_its_person_until_it_is_revoked(site, desktop):
    office = Office(site)
    await office.up(permissions="ask")
    laptop = await office.laptop("dev")
    site.env |= desktop.env
    popups = await site.start("desktop", "--vignoble", laptop.root, stdin=subprocess.DEVNULL)
    await site.spawn("!run echo built\n!commit a.txt hello")
    ask = await site.ask("permission")
    await desktop.click(await desktop.popup(ask), "allow")
    assert (await site.closed(ask)).outcome == "Allowed by dev (desktop)."

    popup = await desktop.popup(await site.ask("needs_approval"))
    assert list(popup.buttons) == ["ack", "review"]
    await site.command(Revoke, person="dev")
    assert [await desktop.popup("revoked")] == desktop.showing
    assert await popups.wait() == 1
