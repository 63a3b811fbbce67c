"""Discord's Markdown and angle-bracket tokens: undone on the way in, made harmless on the way out."""

import re
from collections.abc import Callable, Collection

from pinard_bot.model.grammar import is_about_people

_TOKEN = re.compile(r"<(?:(@&|@|#)!?(\d+)|a?(:\w+:)\d+|(/[\w -]+):\d+)>")
_OPENING_MENTION = re.compile(r"\s*<@[!&]?(\d+)>[:,]?\s*")
# Discord reads no markup inside an address, and would take a backslash for part of it.
_MARKUP = re.compile(r"(https?://[^\s<]+)|[\\*_~`|<\[]|^ *(?:[#>-]|\d+\.)", re.MULTILINE)
_FENCE = re.compile("``(?=`)")
_ZERO_WIDTH = "\u200b"


def as_typed(text: str, name_of: Callable[[str, int], str | None]) -> str:
    """Undo Discord's tokens. `name_of` is given "@", "@&" (a role) or "#", and an id."""
    with_ids = is_about_people(text)

    def spelt_out(token: re.Match[str]) -> str:
        kind, id, emoji, command = token.groups()
        if with_ids and kind == "@":
            return f"<@{id}|{name_of(kind, int(id)) or ''}>"
        return emoji or command or kind[0] + (name_of(kind, int(id)) or id)

    return _TOKEN.sub(spelt_out, text)


def after_mention(text: str, ours: Collection[int]) -> str | None:
    """What follows a mention of one of those users or roles, if the text begins with it."""
    found = _OPENING_MENTION.match(text)
    return text[found.end() :] if found and int(found[1]) in ours else None


def escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: found[1] or f"{found[0][:-1]}\\{found[0][-1]}", text)


def fenced(text: str, language: str = "") -> str:
    # A code block has no escapes, and any three backticks end it.
    return f"```{language}\n{_FENCE.sub(f'``{_ZERO_WIDTH}', text)}\n```"
