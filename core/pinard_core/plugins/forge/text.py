"""Making what Pinard writes harmless, and knowing it again."""

import re
from collections.abc import Iterable
from hashlib import sha256

from pinard_core.model.text import clip, printable

_LONGEST_TITLE = 255
# GitHub takes 65,536 characters, and a marker must still fit.
_LONGEST_TEXT = 65_000
# The Go tool's conductor shares the bot's account, and marks what is meant for the worker.
_CONDUCTOR = "<!-- pinard:conductor -->"
_KEY = re.compile(r"\s*<!-- pinard:key:\w+ -->")
_BREAK = "\N{ZERO WIDTH SPACE}"
# Code blocks get no exception: that would stake everything on reading Markdown exactly as the forge does.
_LIVE = re.compile(
    r"""
      ^[ \t]*(?=/[a-z])                                           # a quick action, or a bot's command
    | (?<![a-z0-9])(?:@|&\#0*64;|&\#x0*40;|&commat;)(?=\S)        # a mention, however it is spelled
    | <!--\s*(?=pinard:)                                          # one of our markers
    """,
    re.ASCII | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def inert(text: str, length: int = _LONGEST_TEXT) -> str:
    """Looks the same, but runs no quick action and mentions nobody."""
    return clip(_LIVE.sub(rf"\g<0>{_BREAK}", printable(text)), length)


def title_line(text: str) -> str:
    return inert(" ".join(text.split()), _LONGEST_TITLE)


def marker(key: str) -> str:
    return f"<!-- pinard:key:{sha256(key.encode()).hexdigest()[:24]} -->"


def keyed(text: str, key: str) -> str:
    return f"{inert(text)}\n\n{marker(key)}"


def posted(written: Iterable[tuple[str, str]], key: str, account: str) -> bool:
    """Among pairs of author and body. Anyone can copy a marker, so only the account's own count."""
    return any(author == account and marker(key) in body for author, body in written)


def unmarked(body: str) -> str:
    return _KEY.sub("", body).replace(_CONDUCTOR, "").strip()


def ours(author: str, body: str, account: str) -> bool:
    return author == account and _CONDUCTOR not in body
