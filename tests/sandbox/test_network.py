"""Confined sessions and the network. The user's proxy is the test's own, and stands in for every host."""

import asyncio
import contextlib
import sys

import pytest
import yaml

from pinard_core.bus.credentials import Keyring
from pinard_core.features.grants.model import Grant
from pinard_core.model.events import Answer, PermissionRequested

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")

_GET = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"


def get(url):
    return f"{sys.executable} -c '{_GET}' {url} 2>&1 | tail -1"


@pytest.fixture
async def outside():
    """Its port. It answers with the request's target."""

    async def answer(reader, writer):
        with contextlib.closing(writer):
            target = (await reader.readuntil(b"\r\n\r\n")).split()[1]
            writer.write(b"HTTP/1.0 200 OK\r\n\r\ngot " + target)

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]


async def up(site, outside, **config):
    site.use_defaults()
    await site.up(env={"http_proxy": f"http://127.0.0.1:{outside}"}, **config)


async def test_an_unlisted_host_raises_one_ask_and_its_answer_can_hold_for_the_project(site, outside):
    await up(
        site,
        outside,
        network=["*.listed.invalid"],
        vigne={"tests": f"{get('http://new.invalid')} | grep got"},
    )
    id = await site.spawn("!say hello")
    assert await site.does(id, get("http://a.listed.invalid/x")) == "got http://a.listed.invalid/x"

    both = asyncio.create_task(
        site.does(id, f"{get('http://new.invalid/')} & {get('http://new.invalid/')}; wait")
    )
    ask = await site.ask("network")
    assert ask.title == "The agent wants to reach new.invalid"
    await site.session(id, state="needs_input")
    await site.decide(ask, "always")
    assert (await both).count("got http://new.invalid/") == 2
    assert len(await site.events(id, PermissionRequested)) == 1

    other = await site.spawn("!commit a.txt hello")
    assert await site.does(other, get("http://new.invalid/")) == "got http://new.invalid/"
    await site.ask("needs_approval")
    assert [(grant.scope, grant.expires_at) for grant in site.view.live(Grant).values()] == [("vigne", None)]


async def test_a_grant_lets_a_later_sessions_set_up_through(site, outside):
    await up(site, outside, vigne={"post_create": f"[ ! -e needs ] || {get('http://new.invalid')} > fetched"})
    await site.spawn(f"!do {get('http://new.invalid')}")
    await site.decide(await site.ask("network"), "always")
    site.commit("needs", "it")
    assert await site.does(await site.spawn("!say hello"), "grep -c got fetched") == "1"


async def test_a_set_up_that_was_refused_a_host_can_be_allowed_it_with_one_click(site, outside):
    await up(site, outside, vigne={"post_create": f"{get('http://new.invalid')} | grep got"})
    id = await site.spawn("!say hello")
    ask = await site.ask("session_failed")
    assert ask.parts[0].text == "new.invalid"
    await site.decide(ask, "retry-allowing")
    assert await site.does(id, get("http://new.invalid/")) == "got http://new.invalid/"
    assert await site.does(id, "git log -1 --format=%s main") == "Write README.md"


async def test_init_finds_a_mirror_on_this_machine(site, outside):
    site.commit("Makefile", f"test:\n\t{get('$$PIP_INDEX_URL')} | grep got\n")
    site.env["PIP_INDEX_URL"] = f"http://localhost:{outside}/simple"
    await site.pinard("init", site.repo)
    written = yaml.safe_load((site.root / "vignes.yaml").read_text())
    assert written["vignes"]["api"]["network"] == [f"localhost:{outside}"]


async def test_allow_is_for_one_session_and_a_refusal_tells_the_agent_why(site, outside):
    await up(site, outside)
    one = await site.spawn(f"!do {get('http://new.invalid/')}")
    await site.decide(await site.ask("network"), "allow")
    await site.event(one, Answer, lambda answer: answer.text.startswith("got"))
    assert await site.does(one, get("http://new.invalid/again")) == "got http://new.invalid/again"

    two = await site.spawn(f"!do {get('http://new.invalid/')}")
    await site.decide(await site.ask("network", lambda ask: ask.session == two), "deny")
    assert "403: A person refused new.invalid" in (await site.event(two, Answer)).text


async def test_each_session_has_its_own_loopback_with_only_the_listed_ports(site, outside):
    await up(site, outside, vigne={"network": [f"localhost:{outside}"]})
    bus = Keyring(site.vignoble).principal("local").url.rpartition(":")[2]
    for word in ("one", "two"):
        id = await site.spawn(f"!do mkdir /tmp/www; echo {word} > /tmp/www/index.html")
        await site.does(
            id, f"{sys.executable} -m http.server -b 127.0.0.1 -d /tmp/www 3000 >/dev/null 2>&1 &"
        )
        serving = f"until {get('http://localhost:3000/')} | grep -qv refused; do :; done"
        assert await site.does(id, f"{serving}; {sys.executable} -c '{_GET}' http://localhost:3000/") == word
    assert await site.does(id, get(f"http://localhost:{outside}/db")) == "got /db"
    assert "Connection refused" in await site.does(id, get(f"http://localhost:{bus}/"))


async def test_an_agent_reaches_its_base_url_and_its_telemetry_asks_nobody(site, outside):
    site.use_defaults()
    puppet = " ".join(site.config["agents"]["puppet"]["command"])
    starting = f"{get('http://updates.invalid/')} > {site.shared}/start; exec {puppet}"
    agent = {"command": ["sh", "-c", starting], "env": {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{outside}"}}
    await site.up(agent="claude-code", agents={"claude-code": agent}, sandbox_read=[puppet.split()[1]])
    id = await site.spawn("!say hello")
    assert await site.does(id, get("$ANTHROPIC_BASE_URL/v1")) == "got /v1"
    assert "403" in (site.shared / "start").read_text()
    assert "403" in await site.does(id, get("http://statsig.anthropic.com/"))
    assert "403" in await site.does(id, get("http://api.updates.invalid/"))
    assert await site.events(id, PermissionRequested) == []

    await site.send(id, f"!run {get('http://api.updates.invalid/')}")
    assert "api.updates.invalid" in (await site.ask("network")).title
