"""Making what Pinard writes harmless, and knowing it again."""

import re
from bisect import bisect_right
from hashlib import sha256

from pinard_core.model.text import clip, printable
from pinard_core.plugins.forges.common.markdown import code_in

_LONGEST_TITLE = 255
# GitHub takes 65,536 characters, and a marker must still fit.
_LONGEST_TEXT = 65_000
# The Go tool's conductor marks what is meant for the worker.
_CONDUCTOR = "<!-- pinard:conductor -->"
_KEY = re.compile(r"\s*<!-- pinard:key:\w+ -->")
# Only as the last line, so that a person who quotes Pinard is still heard.
_SIGNED = re.compile(r"^<!-- pinard:key:\w+ -->\s*\Z", re.MULTILINE)
# They bound Pinard's own block in a description that people edit too.
_START, _END = "<!-- pinard:record -->", "<!-- pinard:end -->"
# A marker whose partner was deleted bounds nothing, so people's text after it is safe.
_BLOCK = re.compile(rf"{_START}(?:(?!{_START}).)*?{_END}", re.DOTALL)
_QUICK_ACTION = re.compile(r"^(?=/[a-z_]+(?:\s|$))", re.IGNORECASE | re.MULTILINE)
_BREAK = "\N{ZERO WIDTH SPACE}"
_LIVE = re.compile(
    r"""
      ^[ \t]*(?=/[a-z])                                           # a quick action, or a bot's command
    | (?<![a-z0-9])(?:@|&\#0*64;|&\#x0*40;|&commat;)(?=\S)        # a mention, however it is spelled
    | (?P<marker><!--\s*)(?=pinard:)                              # one of our markers
    """,
    re.ASCII | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def inert(text: str) -> str:
    """Markdown that looks the same, but runs no quick action and mentions nobody. Code is left as it is."""
    text = printable(text)
    if len(text) > _LONGEST_TEXT or not _LIVE.search(text):
        return inert_plain(text)
    code = list(code_in(text))

    def broken(live: re.Match[str]) -> str:
        before = bisect_right(code, live.start(), key=lambda one: one.start)
        inside = before and live.start() < code[before - 1].end
        harmless = inside and not live["marker"] and (live[0] or code[before - 1].hides_commands)
        return live[0] if harmless else live[0] + _BREAK

    whole = _LIVE.sub(broken, text)
    # A cut could take the end off a fence.
    return whole if len(whole) <= _LONGEST_TEXT else inert_plain(text)


def inert_plain(text: str, length: int = _LONGEST_TEXT) -> str:
    """The same with no exception for code: for a commit message, or a part of someone else's text."""
    return clip(_LIVE.sub(rf"\g<0>{_BREAK}", printable(text)), length)


def title_line(text: str) -> str:
    return inert_plain(" ".join(text.split()), _LONGEST_TITLE)


def marker(key: str) -> str:
    return f"<!-- pinard:key:{sha256(key.encode()).hexdigest()[:24]} -->"


def keyed(text: str, key: str) -> str:
    return f"{inert(text)}\n\n{marker(key)}"


def unmarked(body: str) -> str:
    return _KEY.sub("", body).replace(_CONDUCTOR, "").strip()


def ours(author: str, body: str, account: str) -> bool:
    """Whether Pinard wrote it. The account may be a person's own, and anyone can copy a marker."""
    return author == account and bool(_SIGNED.search(body))


def with_block(description: str, text: str) -> str:
    """Put the text in Pinard's block of the description, and keep all the rest."""
    block = f"{_START}\n\n{inert_plain(text)}\n\n{_END}" if text else ""
    if _BLOCK.search(description):
        return _BLOCK.sub(lambda _: block, description, count=1)
    return "\n\n".join(filter(None, (description, block)))


def without_quick_actions(description: str) -> str:
    """Defuse quick actions. Saving someone's `/merge` again would run it with Pinard's rights."""
    return _QUICK_ACTION.sub(_BREAK, description)
