"""Spells out the characters that would hide or reorder code on a page."""

import re

from pinard_core.model.text import printable

_UNSEEN = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2028\u2029\u2066-\u2069\ufeff]"
)


def visible(line: str) -> str:
    return _UNSEEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", line)


def visible_block(text: str) -> str:
    """The same for a command or a log, which keeps its line breaks and loses its colours."""
    return "\n".join(map(visible, printable(text).split("\n")))
