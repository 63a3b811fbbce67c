"""The changed files as HTML: their tree, a box for each, and the lines that go in it.

There can be thousands of each, so they are written as strings, which is several times faster than `h`.
"""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby
from posixpath import commonpath

from markupsafe import Markup

from pinard_bot.web.pages.review.highlight import highlighted
from pinard_bot.web.pages.unseen import visible
from pinard_core.model.workspaces.diffs import PART_LINES, ChangedFile, Diff, Line

_MARKS = {"+": "plus", "-": "minus", " ": "same"}
_KINDS = {"added": "new", "removed": "deleted"}
# Folders below this depth are shown as part of their files' names.
_DEEPEST = 12

# A file's number on the page, the parts of its path that are left to show, and the file.
_Entry = tuple[int, list[str], ChangedFile]


def tree_html(files: Sequence[ChangedFile]) -> Markup:
    """The files under their folders, in the page's order."""
    return Markup(_branch([(n, file.path.split("/", _DEEPEST), file) for n, file in enumerate(files)]))


def _branch(entries: Sequence[_Entry]) -> str:
    rows = []
    for folder, group in groupby(entries, key=lambda entry: entry[1][0] if len(entry[1]) > 1 else ""):
        inside = list(group)
        if not folder:
            rows += [
                f'<a href="#file-{number}" data-kind="{file.kind}"><span>{_text(parts[0])}</span></a>'
                for number, parts, file in inside
            ]
            continue
        # Folders that hold nothing but each other share a row.
        shared = commonpath(["/".join(parts[:-1]) for _, parts, _ in inside])
        below = _branch([(number, parts[shared.count("/") + 1 :], file) for number, parts, file in inside])
        rows.append(f"<details open><summary>{_text(shared)}</summary>{below}</details>")
    return "".join(rows)


def boxes_html(files: Iterable[ChangedFile], start: int) -> Markup:
    """An empty box for each file. The browser asks for its lines when it comes near the screen."""
    return Markup("".join(_box(number, file) for number, file in enumerate(files, start)))


def _box(number: int, file: ChangedFile) -> str:
    name = f"{file.renamed_from} → {file.path}" if file.renamed_from else file.path
    kind = f"<small>{_KINDS[file.kind]}</small>" if file.kind in _KINDS else ""
    lines = file.added + file.removed
    partial = lines and file.kind not in _KINDS
    whole = (
        '<button class="button quiet" data-whole aria-pressed="false">Whole file</button>' if partial else ""
    )
    # A long file is most often generated, but the page should not open on no code at all.
    opened = " open" if not number or (lines <= PART_LINES and file.kind != "removed") else ""
    return (
        f'<details class="diff-file" id="file-{number}" data-path="{_exact(file.path)}" '
        f'data-old-path="{_exact(file.renamed_from or file.path)}" '
        f'style="--lines:{min(lines, PART_LINES)}"{opened}>'
        f'<summary><span class="diff-path">{_text(name)}</span>{kind}{counts_html(file.added, file.removed)}'
        f'{whole}</summary><div class="diff-notes"></div><div class="diff-lines"></div></details>'
    )


def counts_html(added: int, removed: int) -> Markup:
    plus = f'<span class="diff-added">+{added:,}</span>' if added else ""
    return Markup(plus + (f'<span class="diff-removed">-{removed:,}</span>' if removed else ""))


def lines_html(patch: Diff, *, commentable: bool) -> Markup:
    """A part of one file's patch, and a button for the next part."""
    file = patch.files[0]
    if not patch.lines:
        return Markup(f'<p class="diff-remark">{"A binary file." if file.binary else "No line changed."}</p>')
    codes = highlighted(file.path, [line.text for line in patch.lines])
    rows = "".join(_row(line, code, commentable) for line, code in zip(patch.lines, codes, strict=True))
    left = patch.line_count - (patch.next or 0)
    more = f'<button class="button" data-more="{patch.next}">Show more lines ({left:,} left)</button>'
    return Markup(f'<div class="diff-part">{rows}</div>{more if patch.next else ""}')


def _row(line: Line, code: str, commentable: bool) -> str:
    if not (kind := _MARKS.get(mark := line.text[:1])):
        return f'<div class="diff-line hunk">{_text(line.text)}</div>'
    which = f"line {line.new}" if line.new else f"removed line {line.old}"
    button = f'<button aria-label="Comment on {which}"></button>' if commentable else ""
    return (
        f'<div class="diff-line {kind}" data-old="{line.old or ""}" data-new="{line.new or ""}">'
        f"{button}<i>{mark}</i><code>{code}</code></div>"
    )


def _text(text: str) -> str:
    return escape(visible(text))


def _exact(path: str) -> str:
    """For an attribute that comes back to us. A browser would turn a bare return into a line feed."""
    return escape(path).replace("\r", "&#13;")
