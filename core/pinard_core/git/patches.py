"""Reads what commits add, from the output of `git log` with `LOG`'s options."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

LOG = (
    # A message is indented, so that none of its lines can pass for part of a patch.
    *("log", "--reverse", "--format=commit %H%n%w(0,1,1)%B", "--encoding=UTF-8", "--no-show-signature"),
    # Neither an attribute nor a setting may hide a line, or change the form.
    *("-p", "-M", "-U0", "--root", "--text", "--no-textconv", "--no-ext-diff", "--no-color", "--no-prefix"),
    *("--no-relative", "--submodule=short", "--inter-hunk-context=0", "--no-notes", "-O/dev/null"),
)
# A longer run comes in pieces, to bound memory. They overlap, so that none cuts the start of a key in two.
_MOST_LINES = 10_000
_OVERLAP = 5


class Addition(NamedTuple):
    """A run of lines that a commit added to a file or, with no path, the commit's message."""

    commit: str
    path: str
    # The number of its first line.
    line: int
    text: str
    # The lines that it replaces.
    removed: str


def additions(lines: Iterable[str]) -> Iterator[Addition]:
    commit, path, number, in_header = "", "", 1, False
    added: list[str] = []
    removed: list[str] = []
    for line in lines:
        mark = line[0]
        if in_header and mark != "@" and not line.startswith("commit "):
            path = line[4:].rstrip("\t\n") if mark == "+" else path
        elif mark in "+ ":
            added.append(line[1:])
            if len(added) == _MOST_LINES:
                yield Addition(commit, path, number, "".join(added), "".join(removed))
                number, added, removed = number + _MOST_LINES - _OVERLAP, added[-_OVERLAP:], []
        elif mark == "-":
            removed.append(line[1:])
        elif mark in "@cd":
            if added or removed:
                yield Addition(commit, path, number, "".join(added), "".join(removed))
            added, removed, in_header = [], [], mark == "d"
            if mark == "c":
                commit, path, number = line.split()[1], "", 1
            elif mark == "@":
                number = int(line.split()[2].partition(",")[0])
    if added or removed:
        yield Addition(commit, path, number, "".join(added), "".join(removed))
