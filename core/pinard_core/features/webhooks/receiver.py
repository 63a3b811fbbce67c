"""Judges and answers each webhook."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial

from aiohttp import web

from pinard_core.config.servers import Webhooks
from pinard_core.features.webhooks import senders
from pinard_core.model.errors import ConfigError
from pinard_core.system import http_server

BODY_BYTES = 1_000_000

# Called with a sender's name and a project. Returns the vignes that it woke.
Heard = Callable[[str, str], list[str]]


@contextlib.asynccontextmanager
async def listening(settings: Webhooks, env: Mapping[str, str], heard: Heard) -> AsyncIterator[None]:
    if not (secrets := senders.secrets(env)):
        names = ", ".join(map(senders.variable, senders.SENDERS))
        raise ConfigError(f"Webhooks are off, for want of a secret. Set one of {names}, and restart Pinard.")
    advice = "Free it, or change `webhooks` in vignes.yaml. Polling goes on."
    async with http_server.opened(
        "Webhooks", settings.bind, settings.port, partial(_answer, secrets, heard), advice
    ):
        yield


async def _answer(secrets: Mapping[str, str], heard: Heard, request: web.BaseRequest) -> web.Response:
    status, text = await _judge(secrets, heard, request)
    return web.Response(status=status, text=f"{text}\n")


async def _judge(secrets: Mapping[str, str], heard: Heard, request: web.BaseRequest) -> tuple[int, str]:
    """A webhook's status and answer. A forge shows these words to whoever is setting it up."""
    if (body := await _body(request)) is None:
        return 413, f"The body is over {BODY_BYTES:,} bytes. The next poll will find the news."
    # A proxy may put anything before it.
    name = request.path.rstrip("/").rpartition("/")[2]
    if request.method != "POST" or name not in senders.SENDERS:
        return 404, f"POST to one of /{', /'.join(senders.SENDERS)}."
    if name not in secrets or not senders.authentic(name, secrets[name], request.headers, body):
        return 401, f"The secret is not Pinard's {senders.variable(name)}, or the body was not sent as JSON."
    try:
        project = senders.project(name, request.content_type, body)
    except ValueError:
        return 400, "The body is not JSON."
    # A forge turns off a webhook that keeps failing, and a group's tells of projects that are not ours.
    vignes = heard(name, project)
    return 200, f"Polling {', '.join(vignes)}." if vignes else "No vigne has that project."


async def _body(request: web.BaseRequest) -> bytes | None:
    """The request's body. None if it is too large."""
    if (request.content_length or 0) > BODY_BYTES:
        return None
    try:
        await request.content.readexactly(BODY_BYTES + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    return None
