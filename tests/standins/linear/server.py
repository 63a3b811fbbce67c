"""The endpoint: the key, validation, the price of a query, and faults on demand."""

import asyncio
import secrets
from collections import defaultdict
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer
from graphql import build_schema, execute_sync, parse, validate

from tests.standins.linear.resolvers import Root, resolve
from tests.standins.linear.world import World

SCHEMA = build_schema(Path(__file__).with_name("schema.graphql").read_text())
MOST_POINTS = 10_000


def points(field):
    """A tenth for a value and one for an object, times the size of each page that it is in."""
    if not field.selection_set:
        return 0.1
    sizes = [
        int(one.value.value) for one in getattr(field, "arguments", ()) if one.name.value in ("first", "last")
    ]
    return 1 + max(sizes, default=1) * sum(map(points, field.selection_set.selections))


def refusal(status, type, message="", headers=None):
    extensions = {"type": type, "code": type.upper().replace(" ", "_")}
    errors = [{"message": message or type, "extensions": extensions}]
    return web.json_response({"errors": errors}, status=status, headers=headers)


class FakeLinear(World):
    def __init__(self):
        super().__init__()
        self.key = f"lin_api_{secrets.token_hex(20)}"
        # The names of the operations that were asked for, and what was wrong with any.
        self.calls, self.violations = [], []
        self._faults, self._held, self._closing = defaultdict(list), [], asyncio.Event()
        app = web.Application()
        app.router.add_post("/graphql", self._serve)
        self._server = TestServer(app)

    async def __aenter__(self):
        await self._server.start_server()
        self.env = {
            "LINEAR_API_KEY": self.key,
            "PINARD_LINEAR_API_URL": str(self._server.make_url("/graphql")),
        }
        return self

    async def __aexit__(self, *_):
        self._closing.set()
        await self._server.close()

    def fail(self, operation, *how, **more):
        """Refuse its next call, with the arguments of `refusal`."""
        self._faults[operation].append(refusal(*how, **more))

    def never_answer(self, operation):
        """Its next call takes effect, and the caller is not told."""
        self._held.append(operation)

    async def _serve(self, request):
        # A personal key is sent bare, with no "Bearer".
        if request.headers.get("Authorization") != self.key:
            return refusal(401, "authentication error", "Authentication required, not authenticated")
        body = await request.json()
        document = parse(body["query"])
        [operation] = document.definitions
        self.calls.append(name := operation.name.value)
        wrong = [error.message for error in validate(SCHEMA, document)]
        if wrong := wrong or ["Query too complex"] * (points(operation) > MOST_POINTS):
            self.violations += wrong
            return refusal(400, "graphql error", wrong[0])
        if self._faults[name]:
            return self._faults[name].pop(0)
        result = execute_sync(
            SCHEMA, document, Root(self), variable_values=body["variables"], field_resolver=resolve
        )
        self.violations += [f"{name}: {error.message}" for error in result.errors or ()]
        if name in self._held:
            self._held.remove(name)
            await self._closing.wait()
        return web.json_response(result.formatted)
