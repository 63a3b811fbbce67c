"""The proxy, between clients and servers that the test starts on loopback."""

import asyncio
import contextlib
import socket

import aiohttp
import psutil
import pytest
from aiohttp import web

from pinard_core.config import sandbox
from pinard_core.config.sandbox import Target
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.model.errors import ConfigError
from pinard_core.sandbox.proxy import Proxy, basic


@pytest.fixture
async def stack():
    async with contextlib.AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def server(stack):
    """It tells what it was sent. Its port is returned."""

    async def echo(request):
        body = await request.read()
        return web.json_response({"to": request.raw_path, "size": len(body), **request.headers})

    runner = web.ServerRunner(web.Server(echo))
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner.addresses[0][1]


def serve(stack, proxy):
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    stack.callback(asyncio.create_task(proxy.serve(listener)).cancel)
    return listener.getsockname()[1]


async def send(port, request):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with contextlib.closing(writer):
        writer.write(request.replace("\n", "\r\n").encode())
        return (await reader.read()).decode()


def tunnelled(authority):
    return f"CONNECT {authority} HTTP/1.1\nHost: x\n\nGET /inner HTTP/1.1\nHost: x\nConnection: close\n\n"


async def test_a_listed_host_gets_whole_requests_and_tunnels(stack, server):
    async def chunks():
        for _ in range(16):
            yield bytes(50_000)

    port = serve(stack, proxy := Proxy([f"localhost:{server}"], {}))
    async with aiohttp.ClientSession(proxy=f"http://127.0.0.1:{port}") as client:
        answer = await client.post(f"http://localhost:{server}/a%20b?c=d", data=chunks())
        told = await answer.json()
    assert (told["to"], told["size"], told["Host"]) == ("/a%20b?c=d", 800_000, f"localhost:{server}")
    assert '"to": "/inner"' in await send(port, tunnelled(f"localhost:{server}"))
    assert (proxy.reached, proxy.refused) == ({f"localhost:{server}"}, set())


@pytest.mark.parametrize("hosts", [[], ["open"], ["localhost:1"]])
async def test_this_machine_is_reached_only_where_it_is_listed(stack, server, hosts):
    port = serve(stack, proxy := Proxy(hosts, {}))
    for name in ("localhost", "127.0.0.1", "127.1", "[::ffff:127.0.0.1]"):
        assert (await send(port, tunnelled(f"{name}:{server}"))).startswith("HTTP/1.1 403 ")
    assert not proxy.reached


async def test_open_leaves_out_this_machines_other_addresses(stack):
    found = (
        each for some in psutil.net_if_addrs().values() for each in some if each.family == socket.AF_INET
    )
    port = serve(stack, proxy := Proxy(["open"], {}))
    for own in {each.address for each in found}:
        decoy = stack.enter_context(socket.create_server((own, 0)))
        assert (await send(port, tunnelled(f"{own}:{decoy.getsockname()[1]}"))).startswith("HTTP/1.1 403 ")
    assert not proxy.reached


async def test_a_refusal_says_why_in_its_status_line(stack):
    answer = await send(serve(stack, Proxy([], {})), "GET http://a.invalid/ HTTP/1.1\nHost: a.invalid\n\n")
    assert "403 Pinard's sandbox refused a.invalid, which is not under `network`" in answer.splitlines()[0]


@pytest.mark.parametrize(
    "line", ["GET / HTTP/1.1", "CONNECT *.a.invalid:1 HTTP/1.1", "CONNECT a:99999 HTTP/1.1", "?"]
)
async def test_what_is_no_proxy_request_is_refused(stack, line):
    assert (await send(serve(stack, Proxy(["open"], {})), f"{line}\nHost: x\n\n")).startswith("HTTP/1.1 400 ")


@pytest.mark.parametrize(
    ("host", "env"),
    [
        ("a..invalid", {}),
        ("a" * 64 + ".invalid", {}),
        ("a.invalid", {"https_proxy": "http://me:hush/word@127.0.0.1:1"}),
        ("a.invalid", {"https_proxy": "http://[::1"}),
    ],
)
async def test_an_address_that_is_not_valid_fails_only_its_own_connection(stack, server, host, env):
    port = serve(stack, Proxy(["open", f"localhost:{server}"], env))
    answer = await send(port, tunnelled(f"{host}:443"))
    assert answer.startswith("HTTP/1.1 502 ")
    assert "not valid" in answer
    assert "hush" not in answer
    assert '"to": "/inner"' in await send(port, tunnelled(f"localhost:{server}"))


async def test_the_users_proxy_is_used_with_its_password_and_for_one_request_only(stack):
    heard = []

    async def users(reader, writer):
        with contextlib.closing(writer):
            heard.append((await reader.readuntil(b"\r\n\r\n")).decode())
            if heard[-1].startswith("CONNECT"):
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\n\r\nthrough")
            writer.write_eof()
            heard.append((await reader.read()).decode())

    upstream = await stack.enter_async_context(await asyncio.start_server(users, "127.0.0.1", 0))
    url = f"http://me:p%40ss@127.0.0.1:{upstream.sockets[0].getsockname()[1]}"
    port = serve(stack, Proxy(["*.a.invalid"], {"http_proxy": url, "HTTPS_PROXY": url}))
    two = (
        "GET http://www.a.invalid/x HTTP/1.1\nHost: b.invalid\n\nGET http://b.invalid/ HTTP/1.1\nHost: b\n\n"
    )
    assert (await send(port, two)).endswith("through")
    assert (await send(port, tunnelled("www.a.invalid:443"))).endswith("through")
    first, second = filter(None, heard)
    assert first.startswith("GET http://www.a.invalid/x HTTP/1.1\r\nHost: www.a.invalid\r\n")
    assert second.startswith("CONNECT www.a.invalid:443 ")
    assert all(basic("me", "p@ss") in head for head in (first, second))


async def test_a_proxy_with_a_password_serves_nobody_else(stack, server):
    proxy = Proxy([f"localhost:{server}"], {})
    proxy.credential = basic("pinard", "word")
    assert (await send(serve(stack, proxy), tunnelled(f"localhost:{server}"))).startswith("HTTP/1.1 407 ")


@pytest.mark.parametrize(
    ("entry", "host", "covered"),
    [
        ("a.example", "A.example.:8443", True),
        ("a.example", "b.a.example:443", False),
        ("*.a.example", "c.b.a.example:443", True),
        ("*.a.example", "evila.example:443", False),
        ("a.example:5000", "a.example:443", False),
        ("open", "a.example:22", True),
        ("open", "169.254.1.1:80", False),
    ],
)
def test_what_an_entry_covers(entry, host, covered):
    assert sandbox.covers([entry], Target.read(host)) == covered


def loaded(folder, text):
    (folder / "vignes.yaml").write_text(f"{text}\nvignes: {{api: {{path: api, network: [own.example]}}}}")
    return load(Vignoble(folder)).vignes["api"]


def test_entries_are_read_as_people_type_them(tmp_path):
    vigne = loaded(
        tmp_path, "sandbox: Auto\nnetwork: https://Mirror.example/simple/, *.cdn.example localhost:5432"
    )
    assert vigne.network == ("mirror.example", "*.cdn.example", "localhost:5432", "own.example")
    assert vigne.sandbox == "auto"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("network: [localhost]", "Give the port too"),
        ("network: [localhost:80]", "from 1024 up"),
        ("network: ['*']", "write `open`"),
        ("network: [a b]", "Write a host"),
        ("sandbox: docker", "one of auto, true, false, outer"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=cause):
        loaded(tmp_path, text)


def test_base_urls_are_found_in_any_agents_settings():
    text = """OPENAI_API_BASE=http://127.0.0.1:8000/v1 base_url = "https://me:pw@llm.example/v1"
    {"baseURL": "http://[::1]:11434", "homepage": "https://other.example", "endpoint": "https://${HOST}"}"""
    assert sandbox.base_urls_in(text) == ["127.0.0.1:8000", "llm.example:443", "[::1]:11434"]
