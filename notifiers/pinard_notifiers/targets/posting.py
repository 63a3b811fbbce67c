"""One HTTP POST, with its failures sorted into those worth repeating and the rest."""

import re
from collections.abc import Mapping
from typing import Any

from pinard_core.model.errors import ConfigError, Refused, Unavailable
from pinard_core.plugins.protocols.notifier import Busy, NotifierContext

URL = r"https?://[^\s/]+(/\S*)?"
_QUOTED_BYTES = 4096


def address(context: NotifierContext[Any], variable: str) -> str:
    if not re.fullmatch(URL, url := context.secret(variable)):
        raise ConfigError(f"{variable} must be one address that starts with https:// or http://.")
    return url


async def post(
    url: str, body: bytes, headers: Mapping[str, str] | None = None, query: Mapping[str, str] | None = None
) -> None:
    # Whoever only checks the configuration imports the plugins too.
    import aiohttp

    headers = {"Content-Type": "application/json", "User-Agent": "Pinard", **(headers or {})}
    try:
        async with (
            aiohttp.ClientSession(trust_env=True) as session,
            # A redirect could take the secret elsewhere, and would turn the POST into a GET.
            session.post(url, data=body, headers=headers, params=query, allow_redirects=False) as answer,
        ):
            if 200 <= answer.status < 300:
                return
            said = (await answer.content.read(_QUOTED_BYTES)).decode(errors="replace")
    except aiohttp.InvalidURL:
        raise ConfigError("Its address is not valid. Check the host and the port.") from None
    except aiohttp.ClientError as error:
        raise Unavailable(f"It could not be reached: {error}") from None
    cause = f"It answered {answer.status} {answer.reason}. {said}"
    if answer.status < 500 and answer.status not in (408, 429):
        raise Refused(cause)
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", wait := answer.headers.get("Retry-After", "")):
        raise Busy(cause, float(wait))
    raise Unavailable(cause)
