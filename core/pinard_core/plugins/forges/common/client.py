"""Calls over aiohttp: with deadlines and bounds, conditional where it can be, never during a back-off."""

import asyncio
import ssl
from collections import OrderedDict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from urllib.parse import urlencode, urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic import ValidationError
from yarl import URL

from pinard_core.model.errors import PinardError, Refused
from pinard_core.plugins.forges.common import logs
from pinard_core.plugins.forges.common.access import Access, same_server
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.api import JsonApi, Reply
from pinard_core.plugins.forges.common.backoff import wait_asked

_TIMEOUT_SECONDS = 30
_MOST_BYTES = 32 * 1024 * 1024
_MOST_REMEMBERED_BYTES = 16 * 1024 * 1024
_MOST_REDIRECTS = 5
_MOST_CONNECTIONS = 6


class _Complaint(Answer):
    message: str


class Client(JsonApi):
    """A whole address on the API's server will do as a path too."""

    def __init__(self, access: Access, root: str, headers: Mapping[str, str], project: str = "") -> None:
        """`headers` hold the token, and go to no other server than that of `root`."""
        super().__init__(access, project)
        self._root = root.rstrip("/")
        self._headers = headers
        self._session: aiohttp.ClientSession | None = None
        self._remembered: OrderedDict[str, Reply] = OrderedDict()

    async def request(
        self, verb: str, path: str, query: Mapping[str, object] | None = None, body: object = None
    ) -> Reply:
        """Make one call. An answer that has not changed comes from memory."""
        url, reads = self._url(path, query), verb.upper() == "GET"
        known = self._remembered.get(url) if reads else None
        condition = {"If-None-Match": known.headers["ETag"]} if known else {}
        async with self._open(verb.upper(), url, condition, body) as response:
            reply = await self._read(response)
        if known and reply.status == 304:
            self._remember(url, known)
            return replace(known, status=304)
        if reply.status >= 300:
            raise self._failure(reply)
        if reads and "ETag" in reply.headers:
            self._remember(url, reply)
        return reply

    async def last_bytes(self, path: str) -> bytes:
        kept = b""
        async with self._open("GET", self._url(path), {}, None, logs.STREAM_SECONDS) as response:
            if response.status >= 300:
                raise self._failure(await self._read(response))
            try:
                async for chunk in response.content.iter_chunked(logs.KEPT_BYTES):
                    kept = (kept + chunk)[-logs.KEPT_BYTES :]
            except TimeoutError:
                return kept + logs.TOO_SLOW
        return kept

    async def close(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()

    async def sign_in(self) -> Mapping[str, str]:
        """Headers for one call besides the constant ones. A service whose token expires overrides it."""
        self.access.require_token()
        return {}

    def wait_for(self, reply: Reply) -> float | None:
        """The seconds to keep quiet, if this failure is a rate limit. Services that differ override it."""
        return wait_asked(reply.headers.get("Retry-After", ""), self.clock) if reply.status == 429 else None

    def said(self, reply: Reply) -> str:
        """The service's own words for a failure."""
        try:
            return _Complaint.model_validate_json(reply.body).message
        except ValidationError:
            return reply.body[:1000].decode(errors="replace")

    def limited(self, seconds: float) -> PinardError:
        """Starts a back-off, and gives the error to raise."""
        self._backoff.wait(seconds)
        return self.service.rate_limited()

    def _failure(self, reply: Reply) -> PinardError:
        if (seconds := self.wait_for(reply)) is not None:
            return self.limited(seconds)
        if reply.status < 400:
            return self.service.not_its_api()
        return self.service.answered(self.access.repo, reply.status, self.said(reply))

    def _url(self, path: str, query: Mapping[str, object] | None = None) -> str:
        if same_server(path, self._root):
            return path
        return self._root + self._whole(path) + (f"?{urlencode(query, doseq=True)}" if query else "")

    def _remember(self, url: str, reply: Reply) -> None:
        self._remembered[url] = reply
        self._remembered.move_to_end(url)
        # A short answer still takes room, for its address and headers.
        size = sum(len(one.body) + 2048 for one in self._remembered.values())
        while size > _MOST_REMEMBERED_BYTES:
            size -= len(self._remembered.popitem(last=False)[1].body) + 2048

    async def _read(self, response: aiohttp.ClientResponse) -> Reply:
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > _MOST_BYTES:
                raise Refused(f"{self.service.name} sent an answer of over {_MOST_BYTES >> 20} MB: too long.")
        return Reply(response.status, response.headers, bytes(body))

    @asynccontextmanager
    async def _open(
        self, verb: str, url: str, condition: Mapping[str, str], body: object, seconds: float | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        headers = {**self._headers, **await self.sign_in(), **condition}
        self._backoff.require_turn()
        timeout = aiohttp.ClientTimeout(total=seconds or _TIMEOUT_SECONDS)
        try:
            session = await self._connected()
            # Followed here, since each server has its own headers and its own proxy.
            for _ in range(_MOST_REDIRECTS + 1):
                own = same_server(url, self._root)
                async with session.request(
                    verb,
                    URL(url, encoded=True),
                    headers=headers if own else {},
                    json=body,
                    proxy=_proxy(url),
                    timeout=timeout,
                    allow_redirects=False,
                ) as response:
                    if own:
                        self._backoff.observe(response.status, response.headers)
                    if not (following := _redirect(verb, url, response)):
                        yield response
                        return
                url = following
        except (aiohttp.ClientError, OSError) as error:
            raise self.service.unanswered(error) from None
        raise self.service.not_its_api()

    async def _connected(self) -> aiohttp.ClientSession:
        if not self._session:
            trust = await asyncio.to_thread(ssl.create_default_context, cafile=self.access.authorities)
            self._session = self._session or aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(ssl=trust, limit=_MOST_CONNECTIONS),
                headers={"User-Agent": "pinard"},
                cookie_jar=aiohttp.DummyCookieJar(),
            )
        return self._session


def _proxy(url: str) -> str | None:
    """Find the environment's proxy. aiohttp's own `trust_env` would also send the passwords in .netrc."""
    parts = urlsplit(url)
    proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _redirect(verb: str, url: str, response: aiohttp.ClientResponse) -> str:
    if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
        return ""
    following = urljoin(url, response.headers["Location"])
    # What Pinard writes is for that server alone.
    return following if verb == "GET" or same_server(following, url) else ""
