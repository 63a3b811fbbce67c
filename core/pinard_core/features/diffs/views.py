"""A session's changes, as people read them."""

from pinard_core.model.cards import Card, Part
from pinard_core.model.text import plural
from pinard_core.model.workspaces.diffs import ChangedFile, Diff

_MOST_FILES = 40
_MOST_LINES = 200


def summary(diff: Diff) -> str:
    if not diff.file_count:
        return "No changes"
    return f"{plural(diff.file_count, 'file')} changed, +{diff.added} -{diff.removed}"


def file_line(file: ChangedFile) -> str:
    name = f"{file.renamed_from} → {file.path}" if file.renamed_from else file.path
    return f"{name}  {'binary' if file.binary else f'+{file.added} -{file.removed}'}"


def files_card(session: str, diff: Diff) -> Card:
    lines = [file_line(file) for file in diff.files[:_MOST_FILES]]
    if more := diff.file_count - len(lines):
        lines.append(f"And {more} more, which `pinard diff {session}` lists.")
    if not lines:
        return Card(title=summary(diff), footer=session)
    parts = (Part(style="code", text="\n".join(lines)),)
    return Card(title=summary(diff), parts=parts, footer=f"To read one, type: diff {session} FILE")


def patch_card(session: str, diff: Diff) -> Card:
    shown = diff.but(lines=diff.lines[:_MOST_LINES])
    more = diff.line_count - len(shown.lines)
    return Card(
        title=file_line(diff.files[0]),
        parts=(Part(style="diff", text=shown.patch),) if shown.lines else (),
        footer=f"And {plural(more, 'more line')}, which `pinard diff` shows." if more else session,
    )
