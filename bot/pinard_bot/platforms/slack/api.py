"""Every request to Slack: one attempt, with a deadline, and what each refusal means."""

from collections.abc import Collection, Mapping
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from pinard_bot.model.platform import Closed, Declined, File, Gone, Rejected, SlowDown, TryAgain
from pinard_bot.platforms import network
from pinard_bot.platforms.slack import APP_TOKEN, BOT_TOKEN
from pinard_bot.platforms.slack.settings import API_URL, WHERE_TO_GET, Settings
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import ATTACHMENT_BYTES, MB

_PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org"}
_GONE = {"message_not_found", "thread_not_found"}
_LOCKED, _FROZEN = "The Slack thread is locked", "The Slack message can no longer be edited"
_CLOSED = {
    "restricted_action_thread_locked": _LOCKED,
    "thread_locked": _LOCKED,
    "restricted_action_non_threadable_channel": "The Slack channel allows no threads",
    "cannot_reply_to_message": "The Slack message takes no replies",
    "edit_window_closed": _FROZEN,
    "cant_update_message": _FROZEN,
}
_BAD_TOKEN = {
    "invalid_auth",
    "not_authed",
    "token_revoked",
    "token_expired",
    "account_inactive",
    "not_allowed_token_type",
}
_INVITE = "Type /invite @pinard there."
_CAUSES = {
    "not_in_channel": f"Pinard was not invited to the Slack channel {{channel}}. {_INVITE}",
    "channel_not_found": (
        f"Pinard cannot see the Slack channel {{channel}}: it was not invited, or the id is wrong. {_INVITE}"
    ),
    "is_archived": "The Slack channel {channel} is archived. Unarchive it, or use another.",
    "restricted_action": "Posting in the Slack channel {channel} is restricted. Ask an admin to allow it.",
    "expired_trigger_id": "The form was too late for Slack, which allows 3 seconds. Try again.",
}
Json = dict[str, Any]

# The most that Slack gives at once. It limits the rate of calls, not of items.
_PAGE = 999
CALL_TIMEOUT = aiohttp.ClientTimeout(total=15)
_FILE_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_read=30)


def missing_scope(scope: str) -> str:
    return f"The Slack app lacks the {scope} scope. Add it under OAuth & Permissions, and reinstall the app."


def passing_failure(what: str, status: int, headers: Mapping[str, str]) -> PinardError | None:
    if status == 429:
        wait = headers.get("Retry-After", "")
        return SlowDown(int(wait) if wait.isdecimal() else 1)
    return TryAgain(f"Slack answered {what} with HTTP {status}.") if status >= 500 else None


def refusal(method: str, answer: Mapping[str, Any], token: str, channel: str) -> PinardError:
    """The error for an answer that says no. `token` is the name of the variable that the call used."""
    code = answer["error"]
    if code in ("ratelimited", "rate_limited"):
        return SlowDown(1)
    if code in _PASSING:
        return TryAgain(f"Slack answered {method} with {code}.")
    if code in _GONE:
        return Gone(f"The Slack message or thread was deleted ({code}).")
    if code in _CLOSED:
        return Closed(f"{_CLOSED[code]} ({code}).")
    if code in _BAD_TOKEN or (code == "missing_scope" and token == APP_TOKEN):
        return Declined(f"Slack refused {token} ({code}). {WHERE_TO_GET[token]}", code)
    if code == "missing_scope":
        return Declined(missing_scope(answer.get("needed", f"{method} method's")), code)
    if code in _CAUSES:
        return Declined(_CAUSES[code].format(channel=channel), code)
    details = " ".join(answer.get("response_metadata", {}).get("messages", ()))
    return Declined(f"Slack refused {method}: {code}. {details}".strip(), code)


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
        """Call a method of the Web API. Empty arguments are left out."""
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

    async def call_unless_done(self, method: str, done: Collection[str], **arguments: Any) -> None:
        """Call a method, and take the errors in `done` to mean that it has its effect already."""
        try:
            await self.call(method, **arguments)
        except Declined as error:
            if error.code not in done:
                raise

    async def listing(self, method: str, of: str = "messages", **arguments: Any) -> list[Any]:
        """The items of every page."""
        items: list[Any] = []
        cursor = ""
        while True:
            page = await self.call(method, limit=_PAGE, cursor=cursor, **arguments)
            items += page[of]
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return items

    async def send(self, what: str, url: str, body: Json | bytes) -> None:
        """Post a message or a file's content to an address that Slack gave for it."""
        given: Json = {"data": body, "timeout": _FILE_TIMEOUT} if isinstance(body, bytes) else {"json": body}
        with network.failures_of("Slack"):
            async with self._session.post(url, proxy=self._proxy, **given) as response:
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
