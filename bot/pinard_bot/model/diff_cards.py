"""A session's whole change as one card, file by file, cut to what a phone can show."""

from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from pinard_core.features.diffs.views import file_line, summary
from pinard_core.model.cards import Card, Part
from pinard_core.model.text import clip, plural
from pinard_core.model.workspaces.diffs import ChangedFile, Diff

_MOST_FILES = 10
_MOST_LINES = 60
_LINE_CHARACTERS = 200
_MOST_CHARACTERS = 5000
_MOST_NAMED = 15
_NAME_CHARACTERS = 100


def files_to_show(diff: Diff) -> list[ChangedFile]:
    """The files whose patches are worth fetching."""
    return [file for file in diff.files if file.added or file.removed][:_MOST_FILES]


def change_card(diff: Diff, patches: Sequence[Diff], commit: str = "") -> Card:
    """The patches that fit, then the names of the other files. `commit` is given if it is of that alone."""
    parts, shown, room, cut = [], set(), _MOST_CHARACTERS, False
    for patch in patches:
        if not (lines := _first_lines(patch, room)):
            continue
        label = _name(patch.files[0])
        if len(lines) < patch.line_count:
            label += f" (the first {len(lines)} of {patch.line_count} lines)"
        cut = cut or len(lines) < patch.line_count or any(line.endswith("…") for line in lines)
        parts.append(Part(style="diff", label=label, text="\n".join(lines)))
        shown.add(patch.files[0].path)
        room -= len(label) + len(parts[-1].text)
    if others := [_name(file) for file in diff.files if file.path not in shown][:_MOST_NAMED]:
        if more := diff.file_count - len(shown) - len(others):
            others.append(f"and {plural(more, 'more file')}")
        parts.append(Part(label="Not shown", text="\n".join(others)))
    facts = (
        f"Commit {commit[:8]}" if commit else "",
        "For more of one file, mention Pinard here with: diff FILE" if cut or others else "",
    )
    return Card(title=summary(diff), parts=tuple(parts), footer=" · ".join(filter(None, facts)))


def _name(file: ChangedFile) -> str:
    return file_line(
        file.but(path=clip(file.path, _NAME_CHARACTERS), renamed_from=clip(file.renamed_from, 40))
    )


def _first_lines(patch: Diff, room: int) -> list[str]:
    lines = []
    for line in _unindented([line.text for line in patch.lines[:_MOST_LINES]]):
        text = clip(line, _LINE_CHARACTERS)
        if (room := room - len(text) - 1) < 0:
            break
        lines.append(text)
    # A hunk's heading alone shows nothing.
    return lines if lines[1:] else []


def _unindented(lines: Sequence[str]) -> Iterator[str]:
    """The lines without the indentation that a whole hunk shares, as a phone shows about 40 columns."""
    for _, group in groupby(lines, lambda line: line.startswith("@@")):
        hunk = list(group)
        code = [line[1:] for line in hunk if line[0] != "\\" and line[1:].strip()]
        alike = takewhile(lambda column: set(column) in ({" "}, {"\t"}), zip(*code, strict=False))
        indent = "".join(column[0] for column in alike)
        yield from (line if line[0] == "\\" else line[0] + line[1:].removeprefix(indent) for line in hunk)
