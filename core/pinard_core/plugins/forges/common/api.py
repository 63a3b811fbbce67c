"""Reading a service's JSON API into records, whichever library carries the calls."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from pinard_core.model.errors import Refused
from pinard_core.plugins.forges.common.access import Access
from pinard_core.plugins.forges.common.answer import NOBODY, Account, Answer
from pinard_core.plugins.forges.common.backoff import backoff_for
from pinard_core.plugins.forges.common.failures import unless_rejected

A = TypeVar("A", bound=Answer)

MOST_PAGES = 200


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def has_next(self) -> bool:
        return 'rel="next"' in self.headers.get("Link", "")


class JsonApi(ABC):
    """A path that starts with a slash is the API's; any other is the project's, and "" is the project.

    Paths are sent as they are: put names through `segment`.
    """

    page_size: tuple[str, int] = ("per_page", 100)

    def __init__(self, access: Access, project: str) -> None:
        self.access = access
        self.service = access.service
        self.project = project
        self._backoff = backoff_for(access.service)
        self._user = NOBODY

    @abstractmethod
    async def request(
        self, verb: str, path: str, query: Mapping[str, object] | None = None, body: object = None
    ) -> Reply:
        """Make one call, under a deadline and never during a back-off. Raises unless it succeeded."""

    @abstractmethod
    async def close(self) -> None: ...

    @property
    def clock(self) -> datetime:
        """The server's time at its last answer. This machine's may be far from it."""
        return self._backoff.clock

    async def user(self) -> Account:
        if not self._user.login:
            self._user = await self.get(Account, "/user")
        if not self._user.login:
            raise self.service.not_its_api()
        return self._user

    async def account(self) -> str:
        return (await self.user()).login

    async def get(self, kind: type[A], path: str, **query: object) -> A:
        return self.parse(kind, await self.request("GET", path, query))

    async def find(self, kind: type[A], path: str, **query: object) -> A | None:
        reply = await self.attempt("GET", path, query)
        return self.parse(kind, reply) if reply else None

    async def attempt(self, verb: str, path: str, query: Mapping[str, object] | None = None) -> Reply | None:
        """As `request`, but None if there is no such thing."""
        with unless_rejected(404, 410):
            return await self.request(verb, path, query)
        return None

    async def page(self, kind: type[A], path: str, **query: object) -> list[A]:
        return self.rows(kind, await self.request("GET", path, query))

    async def pages(self, path: str, **query: object) -> AsyncGenerator[Reply, None]:
        # By number, since the links of a server behind a proxy may name a host that is not ours to call.
        size = query.setdefault(*self.page_size)
        for number in range(1, MOST_PAGES + 1):
            reply = await self.request("GET", path, {**query, "page": number})
            yield reply
            # A full last page can gain a successor and keep its ETag.
            if not (reply.has_next or (reply.status == 304 and _length(reply) == size)):
                return
        raise self.too_many(path)

    async def every(self, kind: type[A], path: str, **query: object) -> list[A]:
        return [row async for reply in self.pages(path, **query) for row in self.rows(kind, reply)]

    async def send(self, kind: type[A], verb: str, path: str, /, **body: object) -> A:
        return self.parse(kind, await self.request(verb, path, body=body))

    def parse(self, kind: type[A], reply: Reply) -> A:
        try:
            return kind.model_validate_json(reply.body)
        except ValidationError:
            raise self.service.not_its_api() from None

    def rows(self, kind: type[A], reply: Reply) -> list[A]:
        try:
            page = from_json(reply.body)
            return _rows_of(kind).validate_python(page[kind.listed_as] if kind.listed_as else page) or []
        except (ValueError, TypeError, KeyError):
            raise self.service.not_its_api() from None

    def too_many(self, what: str) -> Refused:
        name, repo = self.service.name, self.access.repo
        return Refused(f"{name} lists over {MOST_PAGES} pages of {what} in {repo}: too many.")

    def _whole(self, path: str) -> str:
        return path if path.startswith("/") else f"{self.project}/{path}".rstrip("/")


@cache
def _rows_of(kind: Any) -> TypeAdapter[list[Any] | None]:
    return TypeAdapter(list[kind] | None)


def _length(page: Reply) -> int:
    """A list that is wrapped in an object has its total there, which changes the ETag."""
    rows = from_json(page.body)
    return len(rows) if isinstance(rows, list) else 0
