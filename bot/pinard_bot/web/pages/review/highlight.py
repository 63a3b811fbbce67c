"""A patch's lines as HTML, with syntax colours and changed words. Every character of them stays text."""

import re
import time
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from html import escape
from itertools import groupby, pairwise
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Literal, Name, Operator, String

from pinard_bot.web.pages.unseen import visible

# From a column up to another, with a class.
Span = tuple[int, int, str]

# The first that fits.
_COLOURS = (
    (Comment, "remark"),
    (String, "string"),
    (Keyword.Constant, "constant"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Literal, "constant"),
    (Name.Builtin, "constant"),
    (Name.Constant, "constant"),
    (Name.Attribute, "constant"),
    (Name.Function, "name"),
    (Name.Class, "name"),
    (Name.Decorator, "name"),
    (Name.Tag, "name"),
)
# A longer line is seldom written by hand, and can take a lexer very long.
_LONGEST_COLOURED = 400
# Of the processor, for one part of a patch. The rest stays plain.
_SECONDS = 0.5
_WORD = re.compile(r"\w+|\s+|.")
_ALIKE = 0.5
_PARTNERS_TRIED = 4


def highlighted(path: str, lines: Sequence[str]) -> list[str]:
    """The HTML of each line, less its mark. Hunk headers are left plain."""
    marks, codes = [line[:1] for line in lines], [visible(line[1:]) for line in lines]
    deadline = time.thread_time() + _SECONDS
    colours: dict[int, list[Span]] = {}
    words: dict[int, list[Span]] = {}
    name = PurePosixPath(path)
    lexer = _lexer(f"file{name.suffix}" if name.suffix else name.name)
    for _, rows in groupby(range(len(lines)), key=lambda row: marks[row] == "@"):
        hunk = [row for row in rows if marks[row] in "+- " and len(codes[row]) <= _LONGEST_COLOURED]
        # Each version is lexed by itself, as a mix of the two is not code.
        for mark in "-+":
            if lexer and any(marks[row] == mark for row in hunk):
                side = [row for row in hunk if marks[row] in (mark, " ")]
                colours.update(
                    zip(side, _colours(lexer, [codes[row] for row in side], deadline), strict=True)
                )
        runs = [(mark, list(run)) for mark, run in groupby(hunk, key=marks.__getitem__)]
        for (first, removed), (second, added) in pairwise(runs):
            if first + second == "-+":
                words.update(_changed_words(codes, removed, added, deadline))
    return [_html(code, colours.get(row, []), words.get(row, [])) for row, code in enumerate(codes)]


@lru_cache(256)
def _lexer(name: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(name)
    # Without `startinline`, PHP that lacks its opening tag is taken for plain text.
    return kind(startinline=True) if kind else None


@lru_cache(512)
def _colour(token: tuple[str, ...]) -> str:
    return next((colour for kind, colour in _COLOURS if token in kind), "")


def _colours(lexer: Lexer, codes: Sequence[str], deadline: float) -> list[list[Span]]:
    """Each line's coloured spans. Only positions are taken from the lexer, so it can alter no text."""
    spans: list[list[Span]] = [[] for _ in codes]
    row = column = 0
    for _, token, text in lexer.get_tokens_unprocessed("\n".join(codes) + "\n"):
        if time.thread_time() > deadline:
            break
        for number, piece in enumerate(text.split("\n")):
            if number:
                row, column = row + 1, 0
                if row == len(codes):
                    return spans
            if piece and (colour := _colour(token)):
                spans[row].append((column, column + len(piece), colour))
            column += len(piece)
    return spans


def _changed_words(
    codes: Sequence[str], removed: Sequence[int], added: Sequence[int], deadline: float
) -> Iterator[tuple[int, list[Span]]]:
    """Pair each removed line with the next added one that is like it, and give the words that differ."""
    free = 0
    for old in removed:
        if time.thread_time() > deadline:
            return
        for tried, new in enumerate(added[free : free + _PARTNERS_TRIED], start=1):
            if differing := _differing(codes[old], codes[new]):
                yield from zip((old, new), differing, strict=True)
                free += tried
                break


def _differing(old: str, new: str) -> tuple[list[Span], list[Span]] | None:
    """The spans of each line that the other lacks. None if they are too unlike for that to help."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    matcher = SequenceMatcher(str.isspace, before, after, autojunk=False)
    if matcher.quick_ratio() < _ALIKE:
        return None
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    gone = [_span(before, start, end) for _, start, end, _, _ in edits if end > start]
    come = [_span(after, start, end) for _, _, _, start, end in edits if end > start]
    kept = len(old.lstrip()) - sum(end - start for start, end, _ in gone)
    alike = old.strip() == new.strip() or kept >= _ALIKE * min(len(old.lstrip()), len(new.lstrip()))
    return (gone, come) if alike else None


def _span(words: Sequence[str], start: int, end: int) -> Span:
    return sum(map(len, words[:start])), sum(map(len, words[:end])), "word"


def _html(code: str, colours: Sequence[Span], words: Sequence[Span]) -> str:
    pieces, column = [], 0
    for start, end, _ in words:
        pieces += [
            _coloured(code, colours, column, start),
            f"<mark>{_coloured(code, colours, start, end)}</mark>",
        ]
        column = end
    return "".join(pieces) + _coloured(code, colours, column, len(code))


def _coloured(code: str, colours: Sequence[Span], column: int, last: int) -> str:
    pieces = []
    for start, end, colour in colours:
        if (start := max(start, column)) < (end := min(end, last)):
            pieces += [escape(code[column:start]), f'<span class="{colour}">{escape(code[start:end])}</span>']
            column = end
    return "".join(pieces) + escape(code[column:last])
