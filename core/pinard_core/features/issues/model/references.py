"""Issues as people type them: #12, ENG-12 or an address, one or several, and the words that follow."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pinard_core.model.errors import UsageError

MOST_ISSUES = 20

_REFERENCE = re.compile(
    r"(?:[\s,;&]|and\s)*+"
    r"(?:#([0-9]{1,10})|([a-z][a-z0-9]{0,9}-[0-9]{1,10})|<?(https?://[^\s<>]+?)>?(?=[.,:;]?(?:\s|$)))"
    r"(?:[.:]?(?=\s|$)|[,;]|(?=#[0-9]))",
    re.IGNORECASE,
)
_BARE_NUMBERS = re.compile(r"(?:(?:[\s,;&]|and\s)*+#?[0-9]{1,10}+(?![0-9]))+[\s,;.]*", re.IGNORECASE)
_RANGE = re.compile(r"\s*#[0-9]+\s*(?:-|–|\.\.+|to)\s*#?[0-9]+\s*", re.IGNORECASE)


class Reference(NamedTuple):
    word: str
    # None if the project has no issue by that name.
    number: int | None


class Listing(NamedTuple):
    issues: list[Reference]
    rest: str


def is_address(word: str) -> bool:
    return "://" in word


def listed(text: str, number_in: Callable[[str], int | None], astray: Callable[[str], bool]) -> Listing:
    """The issues that a task starts with, each once.

    An unknown key or address is a task's own word, like UTF-8, unless it stands between issues, or the task
    is nothing but a list and `astray` takes it for some other project's issue.
    """
    if _RANGE.fullmatch(text):
        raise UsageError("Pinard does not read ranges. Name each issue: #12 #13 #14")
    if text.lstrip().startswith("#") and _BARE_NUMBERS.fullmatch(text):
        text = " ".join(f"#{number}" for number in re.findall("[0-9]+", text))
    found: list[tuple[Reference, int]] = []
    end = 0
    while match := _REFERENCE.match(text, end):
        word, end = match[2] or match[3] or f"#{match[1]}", match.end()
        found.append((Reference(word, int(match[1]) if match[1] else number_in(word)), end))
    only_a_list = not text[end:].strip()
    sure = [one.number is not None or (only_a_list and astray(one.word)) for one, _ in found]
    if not any(sure[:1]):
        return Listing([], text.strip())
    found = found[: len(sure) - sure[::-1].index(True)]
    issues: dict[int | str, Reference] = {}
    for one, _ in found:
        issues.setdefault(one.word.lower() if one.number is None else one.number, one)
    return Listing(list(issues.values()), text[found[-1][1] :].strip())


def check_count(issues: list[Reference]) -> None:
    if len(issues) > MOST_ISSUES:
        raise UsageError(
            f"That is {len(issues)} issues, and one spawn takes at most {MOST_ISSUES}. None was started."
        )
