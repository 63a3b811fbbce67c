"""Tokens as people paste or pipe them. No message quotes one."""

import re
from collections.abc import Sequence

from pinard_core.model.errors import UsageError

MOST_CHARACTERS = 64 * 1024
_NAMED = re.compile(r"(?:export\s+)?([A-Z][A-Z0-9]*_[A-Z0-9_]+)\s*=(.*)")
_AROUND = " \t\r\n\xa0\"'`“”‘’\u200b\ufeff"


def pasted(text: str) -> str:
    """One token, less its quotes, a name before it and a comment after it."""
    named = _NAMED.fullmatch(text := text.strip(_AROUND))
    return re.sub(r"\s+#.*", "", named[2] if named else text).strip(_AROUND).removeprefix("Bot ")


def piped(text: str, names: Sequence[str]) -> dict[str, str]:
    """Bare tokens come in the order of the names. An env file's other variables are passed over."""
    if len(text) > MOST_CHARACTERS:
        raise UsageError(f"The input is over {MOST_CHARACTERS // 1024} KB. Pipe just the tokens.")
    found: dict[str, str] = {}
    unnamed: list[str] = []
    for line in (line.strip(_AROUND) for line in text.splitlines()):
        if named := _NAMED.fullmatch(line):
            found |= {named[1]: pasted(line)} if named[1] in names else {}
        elif not line.startswith("#"):
            unnamed += map(pasted, pasted(line).split())
    missing = [name for name in names if name not in found]
    if len(unnamed) > len(missing):
        raise UsageError(f"The input holds more than was asked for. Pipe {' and then '.join(names)}.")
    return found | dict(zip(missing, unnamed, strict=False))
