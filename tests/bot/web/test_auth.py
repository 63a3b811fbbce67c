"""Signing in, on a running dashboard."""

import contextlib
import json
import re
import socket

import aiohttp
import pytest

from tests.features.webhooks.sending import free_port
from tests.journeys.surfaces.platforms import OnDiscord, OnSlack
from tests.journeys.surfaces.team import PEOPLE, start, strictly
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack
from tests.support.browser import connected
from tests.support.site import eventually

LINK = re.compile(r"http://[\d.:]+/sign-in[#?][\w=]+")


class Visitor:
    """A browser, at the wire."""

    def __init__(self, http, url):
        self.http, self.url, self.cookie, self.key = http, url, "", ""

    async def fetch(self, path="/", method="GET", data=None, **headers):
        headers = {"cookie": self.cookie, "x-pinard-key": self.key} | headers
        async with self.http.request(
            method, self.url + path, headers=headers, data=data, allow_redirects=False
        ) as answer:
            if given := re.search(rb'localStorage\[keyName] = "(\w+)"', await answer.read()):
                self.key = given[1].decode()
        self.cookie = answer.headers.get("set-cookie", self.cookie).partition(";")[0]
        return answer

    async def status(self, *args, **headers):
        return (await self.fetch(*args, **headers)).status

    async def redeem(self, link):
        return await self.fetch("/sign-in", "POST", {"code": link.partition("#")[2]}, origin=self.url)

    async def page(self):
        return re.search(r"client_id\W+([0-9a-f-]{36})", await (await self.fetch()).text())[1]

    async def socket(self, query="", origin=None):
        address = f"{self.url}/_nicegui_ws/socket.io/?EIO=4&transport=websocket{query}"
        return await self.http.ws_connect(address, origin=origin or self.url, headers={"cookie": self.cookie})

    async def joins(self, page, *, own):
        """On a socket that was opened for the visitor's own page."""
        async with await self.socket(f"&client_id={own}") as line:
            await line.receive_str()
            await line.send_str("40")
            await line.receive_str()
            greeting = {"client_id": page, "tab_id": "tab", "document_id": "document"}
            await line.send_str("421" + json.dumps(["handshake", greeting]))
            while not (said := await line.receive_str()).startswith("431"):
                pass
            return json.loads(said[3:])[0]


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http:
        yield http


async def the_cookie_alone_gets_nothing(http, owner):
    thief = Visitor(http, owner.url)
    thief.cookie = owner.cookie
    for thief.key in ("", owner.cookie.partition("=")[2]):
        for path in ("/", "/asks", "/images/1", "/_nicegui/0/dynamic_resources/a"):
            assert await thief.status(path) == 401, path
        assert await thief.status("/sign-out", "POST", origin=owner.url) == 401
        assert "client_id" not in await (await thief.fetch(accept="text/html")).text()
    assert await thief.status("/sign-in?code=spent") == 303
    assert thief.key != owner.key


async def test_only_a_signed_in_person_gets_in(site, dashboard, http):
    port = free_port()
    await site.up(people=PEOPLE, dashboard={"port": port})
    url = f"http://127.0.0.1:{port}"
    stranger, lead, viewer = (Visitor(http, url) for _ in range(3))
    printed = LINK.search((await site.pinard("dashboard")).out)[0]

    link = await dashboard.link("lead")
    assert await stranger.status("/sign-in") == 200, "all that a preview fetches"
    given = (await lead.redeem(link)).headers["set-cookie"].lower()
    assert "httponly" in given and "samesite=lax" in given
    assert (await stranger.redeem(link)).status == 401
    await viewer.redeem(await dashboard.link("viewer"))

    board = await lead.fetch()
    assert "frame-ancestors 'none'" in board.headers["content-security-policy"]
    script = re.search(r"/_nicegui/[^\"]+\.js", await board.text())[0]
    assert await lead.status(script) == 200
    for path in ("/", "/asks", script, "/favicon.ico", "/nowhere", "/_nicegui_ws/socket.io/?EIO=4"):
        assert await stranger.status(path) == 401, path
    assert await lead.status(host="other.example") == 403
    assert await lead.status("/sign-out", "POST", origin="http://127.0.0.1:1") == 403
    assert await lead.status("/_nicegui_ws/socket.io/?EIO=4&transport=polling") == 403

    await the_cookie_alone_gets_nothing(http, lead)

    page = await lead.page()
    for refused in (
        stranger.socket(),
        lead.socket(),
        lead.socket(f"&client_id={page}", origin="http://other.example"),
        viewer.socket(f"&client_id={page}"),
    ):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await refused
    assert not await viewer.joins(page, own=await viewer.page())
    assert await lead.joins(page, own=page)

    secrets = [link.partition("#")[2], printed.partition("=")[2], lead.cookie.partition("=")[2], lead.key]
    assert await lead.status("/sign-out", "POST", origin=url) == 204
    lead.cookie = f"pinard-test={secrets[2]}"
    assert await lead.status() == 401
    assert await stranger.status(printed.removeprefix(url)) == 200
    assert await stranger.status() == 200

    await site.crash("dashboard")

    async def back():
        with contextlib.suppress(aiohttp.ClientError):
            return await viewer.status()

    assert await eventually(back) == 200
    assert await lead.status() == 401
    await eventually(
        lambda: any({"lead", "web", "sign-out"} <= {*map(str, e.values())} for e in site.audit())
    )
    written = "".join(log.read_text() for log in [*site.root.glob("logs/*.log"), site.folder / "up.log"])
    assert [secret for secret in secrets if secret in written + str(site.audit())] == []


@pytest.mark.long
async def test_a_link_from_chat_signs_its_person_in_until_they_are_removed(site, dashboard):
    async with strictly(FakeSlack()) as slack, strictly(FakeDiscord()) as discord:
        await start(site, slack=slack, discord=discord)
        chats = [await OnSlack(slack, "viewer").ready(), await OnDiscord(discord, "operator").ready()]
        await chats[0].command("dashboard")
        await chats[0].told("The dashboard is not running")
        await dashboard.start()
        pages = []
        for chat in chats:
            await chat.command("dashboard")
            link = LINK.search((await chat.told("/sign-in")).text)[0]
            pages.append(await dashboard.blank())
            await pages[-1].goto(link)
            await connected(pages[-1])
            assert not [post for post in chat.roots() if link in post]

    await site.spawn("!run echo hello")
    ask = await site.ask("permission")
    await pages[0].goto("/asks")
    await connected(pages[0])
    site.configure(people=PEOPLE | {"viewer": PEOPLE["viewer"] | {"role": "operator"}})
    await eventually(lambda: site.view.directory.people["viewer"].role == "operator")
    await pages[0].get_by_role("button", name="Allow", exact=True).click()
    assert (await site.closed(ask)).outcome == "Allowed by viewer (web)."

    site.configure(people={"operator": PEOPLE["operator"]})
    await pages[0].get_by_role("heading", name="Sign in").wait_for()
    site.configure(people=PEOPLE)
    await eventually(lambda: "viewer" in site.view.directory.people)
    assert [(await page.reload()).status for page in pages] == [401, 200]
    await connected(pages[1])
    assert dashboard.errors == []
    assert all(request.startswith(dashboard.url) for request in dashboard.requests)

    dashboard.process.terminate()
    assert await dashboard.process.wait() == 0
    assert "Traceback" not in dashboard.log.read_text()


@pytest.mark.long
async def test_a_port_that_is_taken_is_named_and_stops_nothing_else(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        await site.up(dashboard={"port": port})
        advice = f"cannot listen on 127.0.0.1, port {port}"
        await eventually(lambda: advice in (site.folder / "up.log").read_text())
        assert advice in (await site.pinard("dashboard", status=2)).err
    await site.session(await site.spawn("!say hello"), summary="hello")
