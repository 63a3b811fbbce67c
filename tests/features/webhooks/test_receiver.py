"""The receiver on a real socket, and the duty that limits what it wakes."""

import asyncio
import contextlib
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import pytest

from pinard_core.config.schema import Config, Vigne
from pinard_core.config.servers import Webhooks
from pinard_core.features.webhooks import receiver, senders
from pinard_core.model.errors import ConfigError
from pinard_core.model.limits import Allowance
from pinard_core.system import http_server
from tests.features.webhooks.sending import ENV, free_port, hook, payload, post, proof

SERVICES = ["gitlab", "github", "gitea", "linear"]


@pytest.fixture
def heard():
    return []


@pytest.fixture
def serving(heard):
    @contextlib.asynccontextmanager
    async def serving(env=ENV):
        settings = Webhooks(port=free_port())
        async with receiver.listening(settings, env, lambda *news: heard.append(news) or ["api"]):
            yield settings.port

    return serving


@pytest.fixture
async def port(serving):
    async with serving() as port:
        yield port


async def answer_to(port, sent):
    """All that comes back before the receiver ends the connection."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(sent)
    with contextlib.closing(writer), contextlib.suppress(ConnectionError):
        return await reader.read()
    return b""


@pytest.mark.parametrize("service", SERVICES)
async def test_only_the_right_proof_wakes_anything(port, heard, service):
    body = payload(service, "acme/api")
    for headers in ({}, proof(service, body, "another"), dict.fromkeys(proof(service, body), "é")):
        assert (await post(port, service, body, headers))[0] == 401
    assert heard == []
    assert await hook(port, service) == (200, "Polling api.\n")
    assert heard == [(service, "acme/api")]


@pytest.mark.parametrize("service", SERVICES[1:])
async def test_a_signature_covers_the_body(port, service):
    body = payload(service, "acme/api")
    assert (await post(port, service, body + b" ", proof(service, body)))[0] == 401


async def test_a_service_with_no_secret_accepts_not_even_an_empty_one(serving):
    async with serving(ENV | {"PINARD_GITLAB_WEBHOOK_SECRET": ""}) as port:
        assert (await hook(port, secret=""))[0] == 401
    with pytest.raises(ConfigError, match="PINARD_GITEA_WEBHOOK_SECRET"):
        async with serving({}):
            pass


async def test_githubs_form_encoding_and_forgejos_header_are_understood(port, heard):
    body = payload("github", "acme/api")
    form = urlencode({"payload": body}).encode()
    encoding = {"Content-Type": "application/x-www-form-urlencoded"}
    await post(port, "behind/a/proxy/github/", form, proof("github", form) | encoding)
    await post(port, "gitea", body, {"X-Forgejo-Signature": proof("gitea", body)["X-Gitea-Signature"]})
    assert heard == [("github", "acme/api"), ("gitea", "acme/api")]


async def test_junk_changes_nothing_and_is_not_logged(port, heard, caplog):
    assert (await post(port, "gitlab", b"\xff{", proof("gitlab", b"")))[0] == 400
    assert (await post(port, "other", b"{}", {}))[0] == 404
    assert b" 400 " in await answer_to(port, b"nonsense\r\n\r\n")
    assert (heard, caplog.records) == ([], [])


async def test_an_oversized_body_is_refused_however_it_is_sent(port, heard, monkeypatch):
    head = b"POST /gitlab HTTP/1.1\r\nHost: x\r\nX-Gitlab-Token: a long shared secret\r\n"
    assert b" 413 " in await answer_to(port, head + b"Content-Length: 1000001\r\n\r\n")
    monkeypatch.setattr(receiver, "BODY_BYTES", 1)
    assert b" 413 " in await answer_to(port, head + b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n")
    assert heard == []


@pytest.mark.parametrize(
    "sent", [b"", b"POST /gitlab HT", b"POST /gitlab HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{"]
)
async def test_a_slow_sender_is_cut_off(port, monkeypatch, caplog, sent):
    monkeypatch.setattr(http_server, "CONNECTION_SECONDS", 0.05)
    assert (await answer_to(port, sent), caplog.records) == (b"", [])


async def test_idle_connections_cannot_keep_a_forge_out(port, monkeypatch):
    monkeypatch.setattr(http_server, "CONNECTION_SECONDS", 3600)
    idle = [await asyncio.open_connection("127.0.0.1", port) for _ in range(http_server.CONNECTIONS)]
    assert (await hook(port))[0] == 200
    assert await idle[0][0].read() == b""
    for _, writer in idle:
        writer.close()


async def test_a_flood_is_dropped_unread(serving, monkeypatch):
    monkeypatch.setattr(http_server, "ARRIVALS", Allowance(burst=3, seconds=3600))
    async with serving() as port:
        answers = [await answer_to(port, b"GET / HTTP/1.0\r\n\r\n") for _ in range(5)]
    assert list(map(bool, answers)) == [True, True, True, False, False]


def test_an_allowance_grows_back_but_never_past_its_burst():
    allowance = Allowance(burst=2, seconds=5).used(100).used(100)
    assert [allowance.wait(now) for now in (100, 104, 105)] == [5, 1, 0]
    assert allowance.used(900).used(900).wait(900) == 5


@pytest.mark.parametrize(
    ("service", "project", "vignes"),
    [
        ("github", "ACME/api", ["api", "twin"]),
        ("gitlab", "acme/api", ["lab"]),
        ("github", "acme/other", []),
        ("linear", "ENG", ["api"]),
        ("linear", "", ["api"]),
    ],
)
def test_only_that_projects_vignes_are_woken(service, project, vignes):
    twin = Vigne(path=Path(), repo="acme/api", scm="github")
    api = twin.but(tracker="linear", tracker_project="ENG")
    config = Config(vignes={"api": api, "twin": twin, "lab": twin.but(scm="gitlab")})
    assert senders.concerned(config, service, project) == vignes


def test_the_daemon_alone_does_not_import_aiohttp():
    code = "import sys; import pinard_core.app.daemon.process; print('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
