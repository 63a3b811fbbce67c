"""Pinard's own block in a description that people edit too."""

import re

from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.text import inert_plain

_START, _END = "<!-- pinard:record -->", "<!-- pinard:end -->"
# A marker whose partner was deleted bounds nothing, so people's text after it is safe.
_BLOCK = re.compile(rf"{_START}(?:(?!{_START}).)*?{_END}", re.DOTALL)
_QUICK_ACTION = re.compile(r"^(?=/[a-z_]+(?:\s|$))", re.IGNORECASE | re.MULTILINE)


class Described(Answer):
    # GitLab's name for it, and the others'.
    description: str = ""
    body: str = ""


def with_block(description: str, text: str) -> str:
    block = f"{_START}\n\n{inert_plain(text)}\n\n{_END}" if text else ""
    if _BLOCK.search(description):
        return _BLOCK.sub(lambda _: block, description, count=1)
    return "\n\n".join(filter(None, (description, block)))


def without_quick_actions(description: str) -> str:
    """Saving someone's `/merge` again would run it with Pinard's rights."""
    return _QUICK_ACTION.sub("\N{ZERO WIDTH SPACE}", description)
