"""Finds secrets in commits that are about to be pushed.

A find stops the push and costs a click, so only what is very likely a real secret counts. The looser guesses
in `flags.py` just mark the merge card.
"""

import re
from collections.abc import Collection, Iterable, Iterator

from pinard_core.git.patches import Addition
from pinard_core.model.forge import MOST_LEAKS, Leak
from pinard_core.model.text import TOKEN_SHAPES, Redactor, clip, printable

# One by one, and each starting with plain letters: that is four times as fast as a single pattern.
_SHAPES = [
    re.compile(shape)
    for shape in (
        *TOKEN_SHAPES,
        *(r"AKIA[0-9A-Z]{16}\b", r"ASIA[0-9A-Z]{16}\b", r"AIza[\w-]{35}(?![\w+/-])"),
        *(r"sk_live_\w{16,}", r"rk_live_\w{16,}", r"npm_[A-Za-z0-9]{36}\b", r"pypi-AgE[\w-]{50,}"),
        # Code that handles keys has the first line too, but not the rest.
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?s:.{0,200}?)[A-Za-z0-9+/]{60,}",
    )
]
_PLACEHOLDER = re.compile(r"(?i:example|placeholder|x{8}|[_-]your[_-])")
_SHORTEST = 8
_SHORTEST_WORD = 12


def leaks_in(additions: Iterable[Addition], known: Collection[str]) -> tuple[Leak, ...]:
    """Find the first secret in each file of each commit, oldest first. `known` are Pinard's own."""
    wanted = _distinctive(known)
    found: list[tuple[str, str, int, str]] = []
    # A secret that a commit only moves, or keeps on an edited line, came with an earlier commit.
    moved: set[tuple[str, str]] = set()
    for commit, path, line, text, removed in additions:
        counted = 0
        for at, secret in sorted(_secrets(text, wanted)):
            line, counted = line + text.count("\n", counted, at), at
            found.append((commit, path, line, secret))
        moved |= {(commit, secret) for _, secret in _secrets(removed, wanted)}
    leaks: dict[tuple[str, str], Leak] = {}
    for commit, path, line, secret in found:
        if (commit, path) not in leaks and (commit, secret) not in moved:
            name = Redactor([*known, *(one for _, one in _secrets(path, ()))])(printable(path))
            place = f"{clip(name, 120)}:{line}" if path else "its message"
            leaks[commit, path] = Leak(commit=commit, place=place)
    return tuple(leaks.values())[:MOST_LEAKS]


def _distinctive(known: Iterable[str]) -> set[str]:
    """Those that ordinary code will not contain by chance, as it would a path or the password `postgres`."""
    lines = {max(secret.split("\n"), key=len).strip() for secret in known}
    return {
        line
        for line in lines
        if len(line) >= (_SHORTEST_WORD if line.isalpha() else _SHORTEST)
        and not re.fullmatch(r"~?(/[\w.-]{1,24}){2,}/?", line)
    }


def _secrets(text: str, known: Iterable[str]) -> Iterator[tuple[int, str]]:
    yield from ((at, secret) for secret in known if (at := text.find(secret)) >= 0)
    for match in (match for shape in _SHAPES if text for match in shape.finditer(text)):
        inside_a_word = match[0][0] != "-" and text[match.start() - 1 : match.start()].isalnum()
        if not inside_a_word and not _PLACEHOLDER.search(match[0]):
            yield match.start(), match[0]
