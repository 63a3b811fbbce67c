"""Discord's Markdown and angle-bracket tokens: undone on the way in, made harmless on the way out."""

import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime

from pinard_bot.model.grammar import is_about_people

_TOKEN = re.compile(r"<(?:(@&|@|#)!?(\d+)|a?(:\w+:)\d+|(/[\w -]+):\d+|t:(\d{1,10})(?::\w)?)>")
_OPENING_MENTION = re.compile(r"\s*(<@[!&]?\d+>|@everyone|@here)")
# Code, a quotation or an escape, in which a mention addresses nobody; or a mention and its space.
_MENTION = re.compile(
    r"```(?s:.*?)```|``.+?``|`[^`]+`|^ *>>> (?s:.*)|^ *> .*|\\."
    r"|^ *<@[!&]?(?P<first>\d+)>[:,]? *| ?<@[!&]?(?P<later>\d+)>",
    re.MULTILINE,
)
# Discord reads no markup inside an address, and would take a backslash for part of it.
_MARKUP = re.compile(r"(https?://[^\s<]+)|[\\*_~`|<\[]|^ *(?:[#>-]|\d+\.)", re.MULTILINE)
_FENCE = re.compile("``(?=`)")
_ZERO_WIDTH = "\u200b"


def as_typed(text: str, name_of: Callable[[str, int], str | None]) -> str:
    """Undo Discord's tokens. `name_of` is given "@", "@&" (a role) or "#", and an id."""
    with_ids = is_about_people(text)

    def spelt_out(token: re.Match[str]) -> str:
        kind, id, emoji, command, time = token.groups()
        if time:
            return f"{datetime.fromtimestamp(int(time), UTC):%Y-%m-%d %H:%M:%S} UTC"
        if with_ids and kind == "@":
            return f"<@{id}|{name_of(kind, int(id)) or ''}>"
        return emoji or command or kind[0] + (name_of(kind, int(id)) or id)

    return _TOKEN.sub(spelt_out, text)


def without_mention(text: str, ours: Collection[int]) -> str | None:
    """The text less its mentions of those users or roles. None if it has none outside code and quotations."""

    def kept(found: re.Match[str]) -> str:
        return "" if int(found["first"] or found["later"] or 0) in ours else found[0]

    rest = _MENTION.sub(kept, text)
    return None if rest == text else rest.strip()


def opens_with_mention(text: str) -> bool:
    return bool(_OPENING_MENTION.match(text))


def escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: found[1] or f"{found[0][:-1]}\\{found[0][-1]}", text)


def fenced(text: str, language: str = "") -> str:
    # A code block has no escapes, and any three backticks end it.
    return f"```{language}\n{_FENCE.sub(f'``{_ZERO_WIDTH}', text)}\n```"
