"""Calls to one project's API through python-gitlab, off the event loop, and the failures that are its own.

Its paging and retries are not used: it would follow a link to any host, and sleep through a rate limit.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any, TypeVar

import gitlab
import requests

from pinard_core.model.errors import PinardError
from pinard_core.plugins.forges.common import logs
from pinard_core.plugins.forges.common.access import Access, base_url, same_server, segment
from pinard_core.plugins.forges.common.api import JsonApi, Reply
from pinard_core.plugins.forges.common.backoff import wait_asked
from pinard_core.plugins.forges.common.failures import Service
from pinard_core.plugins.forges.gitlab import wire
from pinard_core.plugins.protocols.scm import ScmContext

T = TypeVar("T")

_TIMEOUT_SECONDS = 30


@cache
def _threads(url: str) -> ThreadPoolExecutor:
    """Each server has its own, so that one that hangs holds up nothing else in the daemon."""
    return ThreadPoolExecutor(6, thread_name_prefix="gitlab")


class _Session(requests.Session):
    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """Drop the token on a redirect to another server. requests guards only `Authorization`."""
        if not same_server(prepared_request.url or "", response.url):
            prepared_request.headers.pop("PRIVATE-TOKEN", None)


class GitLab(Service):
    def answered(self, repo: str, status: int, said: str) -> PinardError:
        if status == 403 and "insufficient_scope" in said:
            return self.lacks_scope()
        if status == 404 and "project not found" in said.lower():
            return self.no_project(repo)
        return super().answered(repo, status, said)


class Api(JsonApi):
    def __init__(self, context: ScmContext) -> None:
        service = GitLab(
            name="GitLab",
            url=base_url(context.config.gitlab_host, "gitlab.com", "/api/v4"),
            token_variable="PINARD_GITLAB_TOKEN",
            token_kind="an access token with the `api` scope",
            ca_variable="PINARD_GITLAB_CA",
            address_setting="gitlab_host in vignes.yaml",
            rights="is at least a Developer there",
        )
        access = Access(context, service)
        super().__init__(access, f"/projects/{segment(access.repo)}")
        self._session = _Session()
        self._session.hooks["response"].append(self._observe)

    async def request(
        self, verb: str, path: str, query: Mapping[str, object] | None = None, body: object = None
    ) -> Reply:
        response = await self._run(lambda: self._request(verb, path, query_data=query, post_data=body))
        return Reply(response.status_code, response.headers, response.content)

    async def settings(self) -> wire.Project:
        return await self.get(wire.Project, "")

    async def tip(self, branch: str) -> str:
        """The branch's commit, or "" if there is no such branch."""
        found = await self.find(wire.Branch, f"repository/branches/{segment(branch)}")
        return found.tip if found else ""

    async def last_bytes(self, path: str) -> bytes:
        def read() -> bytes:
            deadline, kept = time.monotonic() + logs.STREAM_SECONDS, b""
            with self._request("GET", path, streamed=True) as response:
                for chunk in response.iter_content(logs.KEPT_BYTES):
                    kept = (kept + chunk)[-logs.KEPT_BYTES :]
                    if time.monotonic() > deadline:
                        return kept + logs.TOO_SLOW
            return kept

        return await self._run(read)

    async def close(self) -> None:
        self._session.close()

    @cached_property
    def _client(self) -> gitlab.Gitlab:
        self.access.require_token()
        return gitlab.Gitlab(
            self.access.url,
            private_token=self.access.token,
            ssl_verify=self.access.authorities,
            timeout=_TIMEOUT_SECONDS,
            session=self._session,
        )

    def _observe(self, response: requests.Response, **_: object) -> None:
        self._backoff.observe(response.status_code, response.headers)
        if response.status_code == 429:
            self._backoff.wait(wait_asked(response.headers.get("Retry-After", ""), self.clock))

    def _request(self, verb: str, path: str, **options: Any) -> requests.Response:
        # A back-off may have begun while this call waited for a thread.
        self._backoff.require_turn()
        where = path if same_server(path, self.access.url) else self._whole(path)
        return self._client.http_request(verb, where, obey_rate_limit=False, **options)

    async def _run(self, call: Callable[[], T]) -> T:
        self._backoff.require_turn()
        service = self.service
        try:
            return await asyncio.get_running_loop().run_in_executor(_threads(service.url), call)
        except gitlab.RedirectError:
            raise service.not_its_api() from None
        except gitlab.GitlabError as error:
            status, said = error.response_code or 0, str(error.error_message)
            raise service.answered(self.access.repo, status, said) from None
        except OSError as error:
            raise service.unanswered(error) from None
