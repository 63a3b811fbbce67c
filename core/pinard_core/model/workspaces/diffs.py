"""A session's changes, in parts that each fit a message on the bus."""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from pinard_core.model.commands import Query
from pinard_core.model.errors import UsageError
from pinard_core.model.record import Record
from pinard_core.model.text import clip

PART_FILES = 200
MOST_PART_FILES = 1000
PART_PATCHES = 20
MOST_PLACES = 200
PART_LINES = 1000
# A part is JSON inside JSON, which spends up to seven bytes on a character.
PART_CHARACTERS = 100_000
LINE_CHARACTERS = 2000

ObjectId = Annotated[str, Field(pattern="^([0-9a-f]{7,64})?$")]
FilePath = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]
Kind = Literal["added", "removed", "changed", "renamed"]

_KINDS: dict[str, Kind] = {"A": "added", "D": "removed", "R": "renamed"}
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_NEXT_FILE = re.compile(r"\n(?=diff --git )")


class Place(Record):
    path: FilePath
    line: int = Field(ge=1)


class DiffPart(Record):
    """What is wanted. Pass an answer's `base` and `head` back, and later parts are of the same moment."""

    # Empty: the merge base with the target, and the work as it is now.
    base: ObjectId = ""
    head: ObjectId = ""
    # An earlier commit of the work: only what the work has changed since then, and not what its target has.
    since: ObjectId = ""
    # Empty: the list of files.
    path: FilePath = ""
    # With every line of the file, and not only those near a change.
    whole_file: bool = False
    # How many files, or lines of the patch, to pass over.
    start: int = Field(default=0, ge=0)
    most_files: int = Field(default=PART_FILES, ge=1, le=MOST_PART_FILES)
    # In place of the list: the first part of several files' patches, or what became of lines of `base`.
    paths: tuple[FilePath, ...] = Field(default=(), max_length=PART_PATCHES)
    places: tuple[Place, ...] = Field(default=(), max_length=MOST_PLACES)


def part_for(typed: str) -> DiffPart:
    try:
        return DiffPart(path=typed.removeprefix("./"))
    except ValidationError:
        raise UsageError(f"'{clip(typed, 40)}' is not a file's name.") from None


class DiffQuery(Query):
    verb = "diff"

    # Any unique part of the name.
    session: str
    part: DiffPart = DiffPart()


class ChangedFile(Record):
    path: str
    kind: Kind = "changed"
    renamed_from: str = ""
    added: int = 0
    removed: int = 0
    binary: bool = False


class Line(Record):
    # With its mark: +, -, a space, @@ or a backslash.
    text: str
    # Its number on each side, or 0.
    old: int = 0
    new: int = 0


class Diff(Record):
    base: str = ""
    # A tree, where it holds uncommitted work.
    head: str = ""
    # Of the whole diff.
    file_count: int = 0
    added: int = 0
    removed: int = 0
    # A part of the list or, with a path, that file alone and a part of its patch.
    files: tuple[ChangedFile, ...] = ()
    lines: tuple[Line, ...] = ()
    line_count: int = 0
    # The `start` of the next part, if there is one.
    next: int | None = None
    # For as many of `paths` as fit, and at least the first.
    patches: tuple["Diff", ...] = ()
    # Where each of `places` is in `head`. None: that line has changed, or is gone.
    places: tuple[Place | None, ...] = ()

    @property
    def patch(self) -> str:
        return "\n".join(line.text for line in self.lines)


def changed_files(output: str) -> list[ChangedFile]:
    """From `git diff-tree -z --raw --numstat`: every raw entry, then the counts in the same order."""
    fields = iter(output.split("\0"))
    files = []
    while (field := next(fields)).startswith(":"):
        kind = _KINDS.get(field.split()[-1][0], "changed")
        source = next(fields) if kind == "renamed" else ""
        files.append(ChangedFile(kind=kind, renamed_from=source, path=next(fields)))
    counted = []
    for file in files:
        added, removed, _ = field.split("\t", 2)
        binary = added == "-"
        counted.append(file.but(binary=True) if binary else file.but(added=int(added), removed=int(removed)))
        *_, field = islice(fields, 3 if file.renamed_from else 1)
    return counted


def patches_by_file(output: str) -> dict[ChangedFile, str]:
    """From `git diff-tree -z --raw --numstat -p`. Empty if the patches cannot be told apart."""
    listed, _, text = output.partition("\0\0")
    files = changed_files(f"{listed}\0")
    # A file that becomes a link has two patches, under the same first line.
    groups = groupby(_NEXT_FILE.split(text), lambda patch: patch.partition("\n")[0])
    patches = ["\n".join(group) for _, group in groups]
    return dict(zip(files, patches, strict=True)) if len(files) == len(patches) else {}


def files_part(whole: Diff, files: Sequence[ChangedFile], start: int, most: int = PART_FILES) -> Diff:
    part, room = [], PART_CHARACTERS
    for file in files[start : start + most]:
        if room <= 0:
            break
        part.append(file)
        room -= len(file.path) + len(file.renamed_from)
    end = start + len(part)
    return whole.but(files=tuple(part), next=end if end < len(files) else None)


def patch_part(whole: Diff, patch: str, start: int, redact: Callable[[str], str]) -> Diff:
    part: list[Line] = []
    room, count = PART_CHARACTERS, 0
    for count, (text, old, new) in enumerate(_numbered(patch), start=1):
        if count > start and len(part) < PART_LINES and room > 0:
            part.append(_line(text, old, new, redact))
            room -= len(part[-1].text)
    end = start + len(part)
    return whole.but(lines=tuple(part), line_count=count, next=end if end < count else None)


def patches_part(whole: Diff, parts: Iterable[Diff]) -> Diff:
    """As many of the files' first parts as fit in one answer."""
    fitting: list[Diff] = []
    characters = lines = 0
    for part in parts:
        characters += len(part.patch) + len(part.files[0].path) + len(part.files[0].renamed_from)
        lines += len(part.lines)
        if fitting and (characters > PART_CHARACTERS or lines > PART_LINES):
            break
        fitting.append(part)
    return whole.but(patches=tuple(fitting))


def lines_after(patch: str, lines: Iterable[int]) -> dict[int, int]:
    """The number that each of those lines has after the patch, or 0 if the patch removes or rewrites it."""
    shown = [(old, new) for _, old, new in _numbered(patch) if old]
    kept = [(old, new) for old, new in shown if new]
    exact, after = dict(shown), {}
    for line in lines:
        # A line that the patch does not show has moved as far as the last unchanged line above it.
        above = bisect(kept, (line, 0))
        old, new = kept[above - 1] if above else (0, 0)
        after[line] = exact.get(line, line + new - old)
    return after


def patch_lines(patch: str, most: int, redact: Callable[[str], str]) -> list[Line]:
    return [_line(*numbered, redact) for numbered in islice(_numbered(patch), most)]


def _line(text: str, old: int, new: int, redact: Callable[[str], str]) -> Line:
    # Secrets go before the cut, which could leave half of one.
    return Line(text=clip(redact(text), LINE_CHARACTERS), old=old, new=new)


def _numbered(patch: str) -> Iterator[tuple[str, int, int]]:
    """The hunks, without git's headers."""
    old = new = 0
    inside = False
    for text in patch.split("\n"):
        if hunk := _HUNK.match(text):
            inside, old, new = True, int(hunk[1]), int(hunk[2])
            yield text, 0, 0
        elif text.startswith("diff "):
            inside = False
        elif inside and text:
            before, after = text[0] in " -", text[0] in " +"
            yield text.removesuffix("\r"), old * before, new * after
            old, new = old + before, new + after
