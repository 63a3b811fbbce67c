"""Serves a script on loopback, from the test's own event loop."""

from contextlib import suppress
from functools import partial
from itertools import count

from aiohttp import web

from tests.standins.model import anthropic, chat, gemini, responses
from tests.standins.model.script import NO_SUCH_MODEL, Hold, choose, chore
from tests.standins.model.tools import Intent

FORMATS = [anthropic, chat, responses, gemini]
MAX_REQUEST_BYTES = 32 * 2**20


class Model:
    """`async with Model() as model` serves at `model.url`; `model.requests` holds each `Conversation`.

    An agent's own tasks, such as naming the session, are answered apart and not recorded.
    """

    key = "dummy"

    def __init__(self):
        self.requests = []
        self._rules = {}

    def when(self, cue, *replies):
        """Once a user's message holds `cue`, give these replies, one to each request that follows.

        A reply is a text, a `Call`, an `Intent`, a list of those and `Hold`s, or a function from the
        conversation to one.
        """
        self._rules[cue] = replies

    async def __aenter__(self):
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.add_routes(web.post(wire.PATH, partial(self._answer, wire)) for wire in FORMATS)
        # A held reply must end when its agent hangs up, or when the test does.
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _answer(self, wire, request):
        if wire.api_key(request) != self.key:
            return wire.refusal(401, "invalid API key")
        try:
            conversation = wire.read(await request.json(), request)
        except (KeyError, ValueError) as error:
            return wire.refusal(400, repr(error))
        if conversation.model == NO_SUCH_MODEL:
            return wire.refusal(404, f"The model {NO_SUCH_MODEL} does not exist.")
        parts = chore(conversation)
        if parts is None:
            self.requests.append(conversation)
            parts = choose(self._rules, conversation)
        parts = [part.spell(conversation) if isinstance(part, Intent) else part for part in parts]
        reply = wire.Reply(conversation)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        # An agent hangs up when it is cancelled or killed.
        with suppress(ConnectionResetError):
            await response.prepare(request)
            await response.write(reply.opening())
            indexes = count()
            for part in parts:
                if isinstance(part, Hold):
                    await part.block()
                else:
                    await response.write(reply.part(next(indexes), part))
            await response.write_eof(reply.closing(parts))
        return response
