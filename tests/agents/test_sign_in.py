"""Real Claude Code renews a subscription's token in the sandbox. The user's proxy plays the provider."""

import asyncio
import contextlib
import json
import re

import pytest

from pinard_core.model.events import Answer
from tests.agents.setups import save
from tests.standins.gitlab.tls import server_context
from tests.support.site import eventually

pytestmark = pytest.mark.agents

PROVIDER = "platform.claude.com"
SCOPES = ["user:inference", "user:profile"]


@pytest.mark.parametrize("name", ["claude-code"])
async def test_an_expired_token_is_renewed_inside_and_the_user_gets_the_new_one(setup, up, model, site):
    tls, spent = server_context(site.folder, f"DNS:{PROVIDER}"), []

    async def provider(reader, writer):
        """A token endpoint, as in section 6 of RFC 6749."""
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            if f"CONNECT {PROVIDER}:443" not in (await reader.readuntil(b"\r\n\r\n")).decode():
                return
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await writer.start_tls(tls)
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            if not (length := re.search(r"(?i)content-length: (\d+)", head)):
                return
            spent.append(json.loads(await reader.readexactly(int(length[1])))["refresh_token"])
            tokens = {"access_token": model.key, "refresh_token": "second", "expires_in": 28800}
            body = json.dumps(tokens | {"scope": " ".join(SCOPES)})
            head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            writer.write(f"{head}\r\n\r\n{body}".encode())

    expired = {"accessToken": "old", "refreshToken": "first", "expiresAt": 1, "scopes": SCOPES}
    save(file := site.home / ".claude/.credentials.json", {"claudeAiOauth": expired})
    model.when("Say hello", "Hello.")
    async with await asyncio.start_server(provider, "127.0.0.1", 0) as server:
        del setup.env["ANTHROPIC_API_KEY"]
        setup.env["HTTPS_PROXY"] = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        setup.env["NODE_EXTRA_CA_CERTS"] = str(site.folder / "ca.pem")
        site.use_defaults()
        await up()
        for _ in range(2):
            assert (await site.event(await site.spawn("Say hello"), Answer)).text == "Hello."
            await eventually(lambda: "second" in file.read_text())
    assert spent == ["first"]
