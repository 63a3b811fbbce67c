"""Calls to one project's API: off the event loop, with deadlines, and never during a back-off."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cache, cached_property
from typing import Any, TypeVar

import gitlab
import requests
from pydantic import ValidationError

from pinard_core.model.errors import Refused
from pinard_core.plugins.forges.common import logs
from pinard_core.plugins.forges.common.access import Access, same_server, segment
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.backoff import backoff_for, wait_asked
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.gitlab import wire

T = TypeVar("T")
A = TypeVar("A", bound=Answer)

_TIMEOUT_SECONDS = 30
_MOST_PAGES = 200


@cache
def _threads(url: str) -> ThreadPoolExecutor:
    """Each server has its own, so that one that hangs holds up nothing else in the daemon."""
    return ThreadPoolExecutor(6, thread_name_prefix="gitlab")


class _Session(requests.Session):
    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """requests keeps only `Authorization` from following a redirect to another server."""
        if not same_server(prepared_request.url or "", response.url):
            prepared_request.headers.pop("PRIVATE-TOKEN", None)


class Api:
    """A path that starts with a slash is the server's; any other is the project's."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._backoff = backoff_for(access.service)
        self._session = _Session()
        self._session.hooks["response"].append(self._observe)
        self._user: wire.User | None = None
        self.project = f"/projects/{segment(access.repo)}"

    @property
    def clock(self) -> datetime:
        """The server's time at its last answer. This machine's may be far from it."""
        return self._backoff.clock

    async def user(self) -> wire.User:
        self._user = self._user or await self.get(wire.User, "/user")
        return self._user

    async def get(self, kind: type[A], path: str, **query: object) -> A:
        return await self._run(lambda: kind.model_validate(self._request("get", path, query).json()))

    async def find(self, kind: type[A], path: str, **query: object) -> A | None:
        try:
            return await self.get(kind, path, **query)
        except Rejected as error:
            if error.status != 404:
                raise
            return None

    async def page(self, kind: type[A], path: str, **query: object) -> tuple[list[A], bool]:
        """One page, and whether another follows."""

        def read() -> tuple[list[A], bool]:
            response = self._request("get", path, query)
            return [kind.model_validate(row) for row in response.json()], "next" in response.links

        return await self._run(read)

    async def every(self, kind: type[A], path: str, **query: object) -> list[A]:
        found: list[A] = []
        # By number, since the links of a server behind a proxy may name a host that is not ours to call.
        for number in range(1, _MOST_PAGES + 1):
            rows, more = await self.page(kind, path, **{"per_page": 100, **query, "page": number})
            found += rows
            if not more:
                return found
        raise Refused(f"GitLab lists over {_MOST_PAGES} pages of {path} in {self._access.repo}: too many.")

    async def send(self, kind: type[A], verb: str, path: str, **body: object) -> A:
        return await self._run(lambda: kind.model_validate(self._request(verb, path, post_data=body).json()))

    async def do(self, verb: str, path: str, **body: object) -> None:
        """Send a request whose answer is not needed."""
        await self._run(lambda: self._request(verb, path, post_data=body))

    async def settings(self) -> wire.Project:
        return await self.get(wire.Project, self.project)

    async def tip(self, branch: str) -> str:
        """The branch's commit, or "" if there is no such branch."""
        found = await self.find(wire.Branch, f"repository/branches/{segment(branch)}")
        return found.commit.id if found else ""

    async def last_bytes(self, path: str, keep: int) -> bytes:
        def read() -> bytes:
            deadline, kept = time.monotonic() + logs.STREAM_SECONDS, b""
            with self._request("get", path, streamed=True) as response:
                for chunk in response.iter_content(keep):
                    kept = (kept + chunk)[-keep:]
                    if time.monotonic() > deadline:
                        return kept + logs.TOO_SLOW
            return kept

        return await self._run(read)

    def close(self) -> None:
        self._session.close()

    @cached_property
    def _client(self) -> gitlab.Gitlab:
        access = self._access
        access.require_token()
        return gitlab.Gitlab(
            access.url,
            private_token=access.token,
            ssl_verify=access.authorities,
            timeout=_TIMEOUT_SECONDS,
            session=self._session,
        )

    def _observe(self, response: requests.Response, **_: object) -> None:
        self._backoff.observe(response.status_code, response.headers)
        if response.status_code == 429:
            self._backoff.wait(wait_asked(response.headers.get("Retry-After", ""), self.clock))

    def _request(
        self, verb: str, path: str, query: dict[str, object] | None = None, **options: Any
    ) -> requests.Response:
        # A back-off may have begun while this call waited for a thread.
        self._backoff.require_turn()
        whole = path if path.startswith("/") else f"{self.project}/{path}"
        return self._client.http_request(verb, whole, query, obey_rate_limit=False, **options)

    async def _run(self, call: Callable[[], T]) -> T:
        self._backoff.require_turn()
        service = self._access.service
        try:
            return await asyncio.get_running_loop().run_in_executor(_threads(service.url), call)
        except (ValidationError, requests.JSONDecodeError, gitlab.RedirectError):
            raise service.not_its_api() from None
        except gitlab.GitlabError as error:
            raise service.answered(
                self._access.repo, error.response_code or 0, str(error.error_message)
            ) from None
        except OSError as error:
            raise service.unanswered(error) from None
