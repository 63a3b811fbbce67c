"""Slack's escapes and angle-bracket tokens: undone on the way in, made harmless on the way out."""

import re
from collections.abc import Mapping
from xml.sax.saxutils import unescape

from pinard_bot.model.grammar import is_about_people

_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_SCHEME = re.compile(r"^(?:https?://|mailto:|tel:)")
_CODE = re.compile(
    r"^[ \t>]*(?:[-*+] |\d+[.)] )?(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})"
    r".*?(?:\n[ \t>]*(?P=fence)[`~]*[ \t\r]*$|\Z)"
    r"|(?<!`)(?P<ticks>`+)(?!`)[^\n]+?(?<!`)(?P=ticks)(?!`)",
    re.DOTALL | re.MULTILINE,
)
_CODE_OR_QUOTE = r"```(?s:.*?)```|`[^`\n]+`|^&gt;.*"
_OPENING_MENTION = re.compile(r"\s*<(?:@|!subteam\^)")
_NOT_A_LINK = re.compile(r"<(?!https?://[^\s<>|]+>)")
_PING = re.compile(r"<(?=@[A-Z]|!(?:channel|here|everyone|group|subteam))")
_BARE_PING = re.compile(r"(?<![\w/])@(?=(?:channel|here|everyone)\b)")
_WORD_JOINER = "\u2060"


def unnamed(text: str) -> set[str]:
    """The people and channels that the text gives only by id, as "@U1" and "#C1"."""
    return {target for target, label in _TOKEN.findall(text) if target[0] in "@#" and not label}


def as_typed(text: str, names: Mapping[str, str]) -> str:
    """Undo Slack's escapes and tokens. `names` has whichever of the `unnamed` could be looked up."""
    spell = _with_id if is_about_people(text) else _spelt_out
    return unescape(_TOKEN.sub(lambda token: spell(token[1], token[2] or "", names), text))


def _with_id(target: str, label: str, names: Mapping[str, str]) -> str:
    if target[0] != "@":
        return _spelt_out(target, label, names)
    return f"<{target}|{re.sub('&[lg]t;', '', label or names.get(target, ''))}>"


def _spelt_out(target: str, label: str, names: Mapping[str, str]) -> str:
    if target[0] in "@#":
        return target[0] + (label or names.get(target, target[1:]))
    if target[0] == "!":
        return label if label and "^" in target else f"@{target[1:]}"
    if label == target or not label or "…" in label:
        # An ellipsis is the client shortening a pasted address.
        return target.removeprefix("mailto:")
    # Slack links whatever looks like an address, "setup.py" included.
    if label == _SCHEME.sub("", target) or target.startswith("tel:"):
        return label
    return f"{label} ({target})"


def without_mention(text: str, user: str) -> str | None:
    """The text without the user's mentions. None if it has none outside code and quotations."""
    if f"<@{user}" not in text:
        return None
    mention = rf"<@{re.escape(user)}(?:\|[^>]*)?>"
    pattern = rf"(?P<kept>{_CODE_OR_QUOTE})|^[ \t]*{mention}[:,]?[ \t]*|[ \t]?{mention}"
    rest = re.sub(pattern, lambda found: found["kept"] or "", text, flags=re.MULTILINE)
    return None if rest == text else rest.strip()


def opens_with_mention(text: str) -> bool:
    return bool(_OPENING_MENTION.match(text))


def harmless_markdown(text: str) -> str:
    """Escape Slack's tokens, which it reads in Markdown too. Not in code, which would show the entities."""
    pieces, start = [], 0
    for code in _CODE.finditer(text):
        pieces += [_harmless_prose(text[start : code.start()]), code[0]]
        start = code.end()
    pieces.append(_harmless_prose(text[start:]))
    # Slack may disagree about where code ends, so a ping is broken up there as well.
    return _PING.sub(f"<{_WORD_JOINER}", "".join(pieces))


def _harmless_prose(text: str) -> str:
    return _BARE_PING.sub(f"@{_WORD_JOINER}", _NOT_A_LINK.sub("&lt;", text))
