"""Every request to Slack: one attempt, with a deadline, failing with one of the contract's errors."""

import json
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from pinard_bot.model.platform import File, Rejected, TryAgain
from pinard_bot.platforms import network
from pinard_bot.platforms.slack import BOT_TOKEN
from pinard_bot.platforms.slack.errors import missing_scope, passing_failure, refusal
from pinard_bot.platforms.slack.settings import API_URL, Settings
from pinard_core.model.limits import ATTACHMENT_BYTES, MB

Json = dict[str, Any]

CALL_TIMEOUT = aiohttp.ClientTimeout(total=15)
_FILE_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_read=30)


class Api:
    def __init__(self, settings: Settings, session: aiohttp.ClientSession) -> None:
        self._settings = settings
        self._session = session
        self._proxy = network.proxy_for(settings.api_url)
        # The bot token's, from a header of the answer to auth.test. Slack lists them nowhere else.
        self.scopes: set[str] | None = None
        # The library's own retry after a lost connection would post twice.
        self._client = AsyncWebClient(base_url=settings.api_url, session=session, retry_handlers=[])
        # The library reads the proxy variables too, but not NO_PROXY.
        self._client.proxy = self._proxy

    async def call(self, method: str, *, token: str = BOT_TOKEN, **arguments: Any) -> Json:
        """Empty arguments are left out."""
        given = {name: value for name, value in arguments.items() if value != ""}
        # Only the methods that take structures read JSON.
        structured = any(isinstance(value, dict | list) for value in given.values())
        try:
            with network.failures_of("Slack"):
                response = await self._client.api_call(
                    method,
                    json=given if structured else None,
                    params=None if structured else given,
                    headers={"Authorization": f"Bearer {self._settings.tokens[token]}"},
                )
        except SlackApiError as error:
            channel = given.get("channel") or given.get("channel_id", "")
            raise _failure(method, error.response, token, channel) from None
        except AttributeError:
            # How the library fails on an answer in plain text.
            raise _not_slack(method) from None
        if not isinstance(response.data, dict):
            raise _not_slack(method)
        if method == "auth.test" and (listed := response.headers.get("x-oauth-scopes")) is not None:
            self.scopes = {scope.strip() for scope in listed.split(",")}
        return response.data

    async def listing(self, method: str, **arguments: Any) -> list[Json]:
        """The messages of every page."""
        messages: list[Json] = []
        cursor = ""
        while True:
            page = await self.call(method, limit=200, cursor=cursor, **arguments)
            messages += page["messages"]
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return messages

    async def respond(self, url: str, message: Json) -> None:
        await self._send("a private answer", url, json.dumps(message), "application/json", CALL_TIMEOUT)

    async def upload(self, url: str, content: bytes) -> None:
        await self._send("an upload", url, content, "application/octet-stream", _FILE_TIMEOUT)

    async def _send(
        self, what: str, url: str, body: str | bytes, media_type: str, timeout: aiohttp.ClientTimeout
    ) -> None:
        with network.failures_of("Slack"):
            async with self._session.post(
                url, data=body, headers={"Content-Type": media_type}, proxy=self._proxy, timeout=timeout
            ) as response:
                _check(what, response)

    async def download(self, file: File) -> bytes:
        if not self._settings.is_slack(file.url):
            raise Rejected(f"{file.name} is not stored in this Slack workspace. Upload the file itself.")
        headers = {"Authorization": f"Bearer {self._settings.tokens[BOT_TOKEN]}"}
        content = bytearray()
        with network.failures_of("Slack"):
            async with self._session.get(
                file.url, headers=headers, proxy=self._proxy, timeout=_FILE_TIMEOUT
            ) as response:
                _check(f"the download of {file.name}", response)
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > ATTACHMENT_BYTES:
                        raise Rejected(f"{file.name} is over the limit of {ATTACHMENT_BYTES // MB} MB.")
        # The size tells a sign-in page from a page that someone attached.
        if response.content_type == "text/html" and len(content) != file.size:
            raise Rejected(
                f"Slack sent a sign-in page in place of {file.name}. {missing_scope('files:read')}"
            )
        return bytes(content)

    async def open_socket(self, url: str, heartbeat: float) -> aiohttp.ClientWebSocketResponse:
        return await self._session.ws_connect(url, heartbeat=heartbeat, proxy=self._proxy)


def _check(what: str, response: aiohttp.ClientResponse) -> None:
    if not response.ok:
        refused = Rejected(f"Slack refused {what} with HTTP {response.status}.")
        raise passing_failure(what, response.status, response.headers) or refused


def _failure(method: str, response: object, token: str, channel: str) -> Exception:
    if not isinstance(response, AsyncSlackResponse):
        return TryAgain(f"Slack's answer to {method} was cut short.")
    if failure := passing_failure(method, response.status_code, response.headers):
        return failure
    if isinstance(response.data, dict) and "error" in response.data:
        return refusal(method, response.data, token, channel)
    return _not_slack(method)


def _not_slack(method: str) -> TryAgain:
    # A captive portal goes away by itself, so this is not final.
    return TryAgain(f"The answer to {method} was not Slack's. Check {API_URL} and any proxy.")
