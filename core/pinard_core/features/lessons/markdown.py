"""The text of a LESSONS.md. Each item of a list is a lesson, and a change touches no other line."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from pinard_core.features.lessons.model import Lesson
from pinard_core.model.errors import Refused
from pinard_core.model.text import printable

# What agents are given, at most: about 5,000 tokens.
FILE_CHARACTERS = 20_000

_TITLE = "# Lessons for {}"
# People indent a list without meaning it as code.
_BLOCKS = MarkdownIt("commonmark").disable(["inline", "reference", "code"])
_BULLET = r"(?:[-*+•◦‣–—]|\d{1,9}[.)])"
# As a word processor writes them, which Markdown does not take for bullets.
_OTHER_BULLET = re.compile(r"^([ \t]*)[•◦‣–—](?=[ \t])", re.MULTILINE)
_MARKER = re.compile(rf"\s*{_BULLET}")
_FIELD = re.compile(rf"\s*(?:{_BULLET}\s+)?[*_]*(why|by)[*_]*:[*_]*(.*)", re.IGNORECASE)
_CREDIT = re.compile(r"(.*?)(?: on (\d{4}-\d\d-\d\d))?(?:, suggested in (\S+))?")


class _Item(NamedTuple):
    lesson: Lesson
    lines: range


def lessons_in(vigne: str, text: str) -> list[Lesson]:
    return [item.lesson for item in _items(vigne, text)]


def with_lesson(text: str, lesson: Lesson) -> str:
    """The text with the lesson at its end, unless it has it already."""
    items = _items(lesson.vigne, text)
    if any(item.lesson.id == lesson.id for item in items):
        return text
    if _is_comment(lesson.text):
        raise Refused("That is a Markdown comment, which agents are not given. Leave out the <!--.")
    before = text.rstrip("\n") if text.strip() else _TITLE.format(lesson.vigne)
    ends_with_item = items and items[-1].lines.stop > before.count("\n")
    after = before + ("\n" if ends_with_item else "\n\n") + _written(lesson)
    if len(after) > FILE_CHARACTERS:
        raise Refused(
            f"That would take the lessons of {lesson.vigne} past the limit of {FILE_CHARACTERS:,} "
            "characters. Forget or shorten some first."
        )
    if lesson.id not in (each.id for each in lessons_in(lesson.vigne, after)):
        raise Refused(
            f"The lessons of {lesson.vigne} end inside a code block or a comment, which would hide a new "
            "one. Close it in LESSONS.md."
        )
    return after


def without_lesson(text: str, lesson: Lesson) -> str:
    return _without(text, (item.lines for item in _items(lesson.vigne, text) if item.lesson.id == lesson.id))


def for_agents(vigne: str, text: str) -> str:
    """The text less its comments. Past the limit, it stops before the first lesson that does not fit."""
    if len(text) > FILE_CHARACTERS:
        # One more character shows whether the line at the limit starts something new.
        text = text[: FILE_CHARACTERS + 1]
        last = max((_lines(block).start for block in _blocks(text) if _is_whole(block)), default=0)
        text = "\n".join(text.split("\n")[:last])
    if text.strip() == _TITLE.format(vigne):
        return ""
    # Each start of an agent waits for this, and most files need no parsing.
    blocks = _blocks(text) if "<!--" in text else []
    comments = (b for b in blocks if b.type == "html_block" and _is_comment(b.content.strip()))
    return printable(_without(text, map(_lines, comments))).strip()


def _is_comment(html: str) -> bool:
    return html.startswith("<!--") and html.endswith("-->")


def _is_item(block: Token) -> bool:
    return block.type == "list_item_open" and block.level == 1


def _is_whole(block: Token) -> bool:
    return _is_item(block) or (block.level == 0 and block.map is not None)


def _blocks(text: str) -> list[Token]:
    """The blocks, of which only the line numbers are those of the text itself."""
    return _BLOCKS.parse(_OTHER_BULLET.sub(r"\1-", text.replace("\N{NO-BREAK SPACE}", " ")))


def _lines(block: Token) -> range:
    assert block.map
    return range(*block.map)


def _without(text: str, spans: Iterable[range]) -> str:
    gone = {number for span in spans for number in span}
    return "\n".join(line for number, line in enumerate(text.split("\n")) if number not in gone)


def _items(vigne: str, text: str) -> list[_Item]:
    lines, items = text.split("\n"), []
    for span in map(_lines, filter(_is_item, _blocks(text))):
        own = lines[span.start : span.stop]
        while not own[-1].strip():
            own.pop()
        own = own[: next((n for n in range(1, len(own)) if _starts_prose(own[n - 1], own[n])), None)]
        if (lesson := _read(vigne, own)).text:
            items.append(_Item(lesson, range(span.start, span.start + len(own))))
    return items


def _starts_prose(above: str, line: str) -> bool:
    """Whether a line at the margin is a new sentence. Markdown would count it as part of the item above."""
    finished = above.rstrip().endswith((".", "!", "?")) or bool(_FIELD.fullmatch(above))
    return bool(line[:1].strip()) and not _FIELD.fullmatch(line) and (finished or line.rstrip().endswith(":"))


def _read(vigne: str, lines: list[str]) -> Lesson:
    found: dict[str, list[str]] = {"text": [_MARKER.sub("", lines[0], count=1)], "why": [], "by": []}
    name = "text"
    for line in lines[1:]:
        if field := _FIELD.fullmatch(line):
            name, line = field[1].lower(), field[2]
        found[name].append(line)
    text, why, credit = (" ".join(printable(" ".join(parts)).split()) for parts in found.values())
    who = _CREDIT.fullmatch(credit)
    assert who
    return Lesson(vigne=vigne, text=text, why=why, by=who[1], date=who[2] or "", session=who[3] or "")


def _written(lesson: Lesson) -> str:
    why = f"  - Why: {lesson.why}\n" if lesson.why else ""
    source = f", suggested in {lesson.session}" if lesson.session else ""
    return f"- {lesson.text}\n{why}  - By: {lesson.by} on {lesson.date}{source}\n"
