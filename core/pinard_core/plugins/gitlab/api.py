"""Calls to one project's API: off the event loop, with deadlines, and never during a back-off."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cache, cached_property
from typing import Any, TypeVar
from urllib.parse import quote

import gitlab
import requests
from pydantic import ValidationError

from pinard_core.model.errors import Refused
from pinard_core.model.record import utc_now
from pinard_core.plugins.gitlab import failures, wire
from pinard_core.plugins.gitlab.access import Access, same_server

T = TypeVar("T")
A = TypeVar("A", bound=wire.Answer)

_TIMEOUT_SECONDS = 30
_STREAM_SECONDS = 120
_MOST_PAGES = 200
_USUAL_WAIT_SECONDS = 60
_LONGEST_WAIT_SECONDS = 3600


def segment(name: str) -> str:
    return quote(name, safe="")


def wait_asked(retry_after: str, now: datetime) -> float:
    """The header gives seconds, or a date."""
    try:
        seconds = (
            int(retry_after)
            if retry_after.isdigit()
            else (parsedate_to_datetime(retry_after) - now).total_seconds()
        )
    except (TypeError, ValueError):
        return _USUAL_WAIT_SECONDS
    return min(seconds, _LONGEST_WAIT_SECONDS)


class _Server:
    """What all the projects on one server share."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._quiet_until = 0.0
        # Its own, so that a server that hangs holds up nothing else in the daemon.
        self.threads = ThreadPoolExecutor(6, thread_name_prefix="gitlab")
        self.clock = utc_now()

    def observe(self, response: requests.Response, **_: object) -> None:
        if date := response.headers.get("Date"):
            self.clock = parsedate_to_datetime(date)
        retry_after = response.headers.get("Retry-After", "")
        if response.status_code == 429 or (response.status_code == 503 and retry_after):
            self._quiet_until = max(self._quiet_until, time.monotonic() + wait_asked(retry_after, self.clock))

    def require_turn(self) -> None:
        if time.monotonic() < self._quiet_until:
            raise failures.rate_limited(self._url)


_server = cache(_Server)


class _Session(requests.Session):
    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """requests keeps only `Authorization` from following a redirect to another server."""
        if not same_server(prepared_request.url or "", response.url):
            prepared_request.headers.pop("PRIVATE-TOKEN", None)


class Api:
    """A path that starts with a slash is the server's; any other is the project's."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._server = _server(access.url)
        self._session = _Session()
        self._session.hooks["response"].append(self._server.observe)
        self._user: wire.User | None = None
        self.project = f"/projects/{segment(access.repo)}"

    @property
    def clock(self) -> datetime:
        """The server's time at its last answer. This machine's may be far from it."""
        return self._server.clock

    async def user(self) -> wire.User:
        self._user = self._user or await self.get(wire.User, "/user")
        return self._user

    async def get(self, kind: type[A], path: str, **query: object) -> A:
        return await self._run(lambda: kind.model_validate(self._request("get", path, query).json()))

    async def find(self, kind: type[A], path: str, **query: object) -> A | None:
        try:
            return await self.get(kind, path, **query)
        except failures.Rejected as error:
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

    async def last_bytes(self, path: str, keep: int) -> bytes:
        def read() -> bytes:
            deadline, kept = time.monotonic() + _STREAM_SECONDS, b""
            with self._request("get", path, streamed=True) as response:
                for chunk in response.iter_content(keep):
                    kept = (kept + chunk)[-keep:]
                    if time.monotonic() > deadline:
                        return kept + b"\n(The rest of this log took too long to download.)"
            return kept

        return await self._run(read)

    def close(self) -> None:
        self._session.close()

    @cached_property
    def _client(self) -> gitlab.Gitlab:
        access = self._access
        if not access.token:
            raise failures.no_token()
        if not (access.token.isascii() and access.token.isprintable()):
            raise failures.malformed_token()
        return gitlab.Gitlab(
            access.url,
            private_token=access.token,
            ssl_verify=access.authorities,
            timeout=_TIMEOUT_SECONDS,
            session=self._session,
        )

    def _request(
        self, verb: str, path: str, query: dict[str, object] | None = None, **options: Any
    ) -> requests.Response:
        # A back-off may have begun while this call waited for a thread.
        self._server.require_turn()
        whole = path if path.startswith("/") else f"{self.project}/{path}"
        return self._client.http_request(verb, whole, query, obey_rate_limit=False, **options)

    async def _run(self, call: Callable[[], T]) -> T:
        self._server.require_turn()
        url = self._access.url
        try:
            return await asyncio.get_running_loop().run_in_executor(self._server.threads, call)
        except (ValidationError, requests.JSONDecodeError, gitlab.RedirectError):
            raise failures.not_gitlab(url) from None
        except gitlab.GitlabError as error:
            raise failures.answered(
                url, self._access.repo, error.response_code or 0, str(error.error_message)
            ) from None
        except OSError as error:
            raise failures.unanswered(url, error) from None
