"""Linear's GraphQL endpoint, where a failure may come with any status."""

from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import ValidationError

from pinard_core.model.errors import PinardError
from pinard_core.plugins.forges.common.access import Access, base_url
from pinard_core.plugins.forges.common.api import MOST_PAGES, Reply
from pinard_core.plugins.forges.common.backoff import wait_asked
from pinard_core.plugins.forges.common.client import Client
from pinard_core.plugins.forges.common.failures import Rejected, Service
from pinard_core.plugins.forges.linear import wire
from pinard_core.plugins.protocols.scm import ScmContext

S = TypeVar("S", bound=wire.Shape)

# By the kind of error: the HTTP status that means the same.
_STATUSES = {
    "ratelimited": 429,
    "authentication error": 401,
    "forbidden": 403,
    "feature not accessible": 403,
    "internal error": 500,
    "network error": 500,
    "lock timeout": 500,
}


def _service(env: Mapping[str, str]) -> Service:
    url = base_url(env.get("PINARD_LINEAR_API_URL", ""), "api.linear.app", "")
    return Service(
        name="Linear",
        url=url if urlsplit(url).path else f"{url}/graphql",
        token_variable="LINEAR_API_KEY",
        token_kind="a personal API key with read and write access",
        ca_variable="PINARD_LINEAR_CA",
        address_setting="PINARD_LINEAR_API_URL",
        rights="is in that team, and that its key may write",
    )


class Api(Client):
    def __init__(self, context: ScmContext) -> None:
        access = Access(context, _service(context.env))
        super().__init__(access, access.url, {"Authorization": access.token})

    async def ask(self, kind: type[S], query: str, **variables: object) -> S:
        reply = await self.request("POST", "", body={"query": query, "variables": variables})
        if _error(reply):
            raise self._failure(reply)
        answered: wire.Answered[S] = self.parse(_of(wire.Answered, kind), reply)
        return answered.data

    async def nodes(self, kind: type[S], query: str, **variables: object) -> list[S]:
        """Read the nodes of every page."""
        found: list[S] = []
        for _ in range(MOST_PAGES):
            page: wire.Page[S] = (await self.ask(_of(wire.Paged, kind), query, **variables)).page
            found += page.nodes
            if not page.page_info.has_next_page:
                return found
            variables["after"] = page.page_info.end_cursor
        raise self.too_many(f"{kind.__name__.lower()}s")

    async def change(self, query: str, **variables: object) -> None:
        await self._mutate(wire.Node, query, variables)

    async def make(self, kind: type[S], query: str, **fields: object) -> S:
        if not (made := await self._mutate(kind, query, {"input": fields})):
            raise self.service.not_its_api()
        return made

    async def _mutate(self, kind: type[S], query: str, variables: Mapping[str, object]) -> S | None:
        done: wire.Payload[S] = (await self.ask(_of(wire.Mutated, kind), query, **variables)).done
        if not done.success:
            raise Rejected(200, "", f"Linear did not make a change to {self.access.repo}, and gave no cause.")
        return done.made

    def _failure(self, reply: Reply) -> PinardError:
        if not (error := _error(reply)):
            return super()._failure(reply)
        kinds = (error.extensions.type, error.extensions.code.lower().replace("_", " "))
        status = next((_STATUSES[kind] for kind in kinds if kind in _STATUSES), max(reply.status, 400))
        if status == 429:
            return self.limited(self._wait(reply.headers))
        said = error.extensions.user_presentable_message or error.message
        return self.service.answered(self.access.repo, status, said)

    def _wait(self, headers: Mapping[str, str]) -> float:
        """Until the allowance that ran out is renewed. Linear gives that time in milliseconds."""
        for allowance in ("Requests", "Complexity", "Endpoint-Requests"):
            reset = headers.get(f"X-RateLimit-{allowance}-Reset", "")
            if headers.get(f"X-RateLimit-{allowance}-Remaining") == "0" and reset.isdigit():
                return int(reset) / 1000 - self.clock.timestamp()
        return wait_asked(headers.get("Retry-After", ""), self.clock)


def _of(generic: Any, kind: type[wire.Shape]) -> type[Any]:
    """A type checker cannot follow a parameter that is only known at run time."""
    made: type[Any] = generic[kind]
    return made


def _error(reply: Reply) -> wire.Error | None:
    try:
        return next(iter(wire.Failed.model_validate_json(reply.body).errors), None)
    except ValidationError:
        return None
