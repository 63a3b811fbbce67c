"""What the targets share: an alert as plain text, and one HTTP POST with its failures sorted."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any

from pinard_core.model.errors import ConfigError, Refused, Unavailable
from pinard_core.model.limits import MB
from pinard_core.model.notifications import Alert
from pinard_core.plugins.protocols.notifier import Busy, NotifierContext

_PING = re.compile(r"(?<![\w/])@(?=[\w&!])|<(?=[!@#]|at>|users/)")
_WORD_JOINER = "\u2060"
URL = r"https?://[^\s/]+(/\S*)?"
_QUOTED_BYTES = 4096


def heading(alert: Alert) -> str:
    return alert.title if alert.priority == "info" else f"[{alert.priority}] {alert.title}"


def body(alert: Alert) -> str:
    """Where it happened comes first, so that a cut never takes it. The link is left to the caller."""
    facts = (
        alert.session or alert.vigne or alert.vignoble,
        alert.ask and f"ask {alert.ask}",
        alert.people and f"for {', '.join(alert.people)}",
    )
    return lines(" · ".join(fact for fact in facts if fact), alert.text)


def lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def unpinged(text: str) -> str:
    """Put an invisible character in whatever a chat service might take for a mention."""
    return _PING.sub(rf"\g<0>{_WORD_JOINER}", text)


def address(context: NotifierContext[Any], variable: str) -> str:
    if not re.fullmatch(URL, url := context.secret(variable)):
        raise ConfigError(f"{variable} must be one address that starts with https:// or http://.")
    return url


async def post(
    url: str,
    body: bytes,
    headers: Mapping[str, str] | None = None,
    query: Mapping[str, str] | None = None,
    *,
    read_answer: bool = False,
) -> bytes:
    """Post JSON. With `read_answer`, return the answer's first megabyte."""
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
                try:
                    # Waiting for a body that stalls or breaks off would have a delivered alert sent again.
                    return await answer.content.readexactly(MB) if read_answer else b""
                except asyncio.IncompleteReadError as whole:
                    return whole.partial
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
