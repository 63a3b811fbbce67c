"""Webhooks in the whole system, which polls once an hour."""

import socket

import aiohttp
import pytest

from pinard_core.features.webhooks.daemon import POLLS
from tests.features.webhooks.sending import ENV, free_port, hook
from tests.journeys.gitlab.watching import POLL
from tests.support.gitlab import merge_request, use_gitlab
from tests.support.site import eventually


async def listening(port):
    try:
        return await hook(port, project="not/ours") == (200, "No vigne has that project.\n")
    except aiohttp.ClientConnectionError:
        return False


async def test_an_issue_and_a_comment_arrive_with_no_poll_due(site, gitlab):
    api, port = use_gitlab(site, gitlab), free_port()
    await site.up(env=ENV, runtime="process", poll_seconds=3600, webhooks={"port": port})
    await eventually(lambda: listening(port))
    await eventually(lambda: gitlab.calls("GET .*/issues$"))
    api.open_issue("lead", "Greet", "!commit a.txt hello")
    await hook(port)
    mr = await merge_request(api)
    api.comment(mr, "lead", "Say it louder")
    await hook(port)
    assert "review comment" in await site.prompted("Say it louder")


@pytest.mark.long
async def test_a_flood_of_true_webhooks_shares_a_few_polls_and_the_last_is_not_lost(site, gitlab):
    api, port = use_gitlab(site, gitlab), free_port()
    await site.up(env=ENV, poll_seconds=3600, webhooks={"port": port})
    await site.session(await site.spawn("!commit a.txt hello"), status="ci_running")
    before = len(gitlab.calls(POLL))
    for _ in range(80):
        await hook(port)
    api.comment(await merge_request(api), "lead", "After the flood")
    await hook(port)
    await site.prompted("After the flood")
    assert len(gitlab.calls(POLL)) - before < 2 * POLLS.burst


@pytest.mark.long
async def test_a_port_in_use_is_reported_and_a_reload_applies(site):
    async def reported(wanted):
        return ("Address already in use" in str(await site.bus.health())) == wanted

    async def closed(port):
        return not await listening(port)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        first = taken.getsockname()[1]
        await site.up(env=ENV, webhooks={"port": first})
        daemon = site.pid("daemon")
        await eventually(lambda: reported(True))
    await eventually(lambda: reported(False))
    assert await listening(first)
    site.configure(webhooks={"port": (second := free_port())})
    await eventually(lambda: listening(second))
    assert await closed(first)
    site.configure(webhooks=False)
    await eventually(lambda: closed(second))
    assert site.pid("daemon") == daemon
