"""A session's changes: its files, each of which opens on its patch, a part at a time."""

from collections.abc import Awaitable, Callable, Iterable
from html import escape
from pathlib import Path

from nicegui import ui

from pinard_bot.web.access.sign_ins import Visit
from pinard_core.model.errors import PinardError
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural
from pinard_core.model.workspaces.diffs import ChangedFile, Diff, DiffPart, DiffQuery, Line

_STYLE = Path(__file__).with_suffix(".css").read_text("utf-8")
_MARKS = {"+": "plus", "-": "minus", "@": "hunk", "\\": "hunk"}
# The first few files open by themselves, if they are short.
_OPEN_FILES = 8
_OPEN_LINES = 400

Fetch = Callable[[DiffPart], Awaitable[Diff]]


def diff_view(visit: Visit, session: Session) -> None:
    async def fetch(part: DiffPart) -> Diff:
        query = DiffQuery(speaker=visit.speaker, session=session.id, part=part)
        return await visit.bus.query(visit.principal, query, Diff)

    async def load() -> None:
        frame.clear()
        await _Parts(frame, fetch, DiffPart(), draw).more()

    def draw(part: DiffPart, diff: Diff) -> str:
        if not part.start:
            with ui.element("div").classes("diff-bar"):
                ui.label(f"{plural(diff.file_count, 'file')} changed" if diff.files else "No changes.")
                _counts(diff.added, diff.removed)
                _button("Refresh", load)
        for number, file in enumerate(diff.files, start=part.start):
            short = number < _OPEN_FILES and file.added + file.removed <= _OPEN_LINES
            _file(fetch, DiffPart(base=diff.base, head=diff.head, path=file.path), file, opened=short)
        return f"Show more files ({diff.file_count - (diff.next or 0):,} left)"

    ui.add_css(_STYLE)
    frame = ui.element("div").classes("diff")
    ui.timer(0, load, once=True)


class _Parts:
    """Draws a part at a time. `draw` returns the words for the button that gets the next."""

    def __init__(
        self, frame: ui.element, fetch: Fetch, part: DiffPart, draw: Callable[[DiffPart, Diff], str]
    ) -> None:
        self._frame = frame
        self._fetch = fetch
        self._wanted: DiffPart | None = part
        self._draw = draw
        self._foot: ui.element | None = None
        self._begun = False

    async def begin(self) -> None:
        if not self._begun:
            await self.more()

    async def more(self) -> None:
        # Taken at once, so that a double click gets one part.
        part, self._wanted, self._begun = self._wanted, None, True
        if not part:
            return
        with self._new_foot() as waiting:
            ui.label("Loading…").classes("muted diff-note").props("role=status")
        try:
            answer: Diff | PinardError = await self._fetch(part)
        except PinardError as error:
            answer = error
        if waiting.is_deleted:
            return
        if isinstance(answer, PinardError):
            self._wanted = part
            with self._new_foot():
                ui.label(str(answer)).classes("diff-trouble diff-note").props("role=alert")
                _button("Try again", self.more)
            return
        with self._frame:
            words = self._draw(part, answer)
        with self._new_foot():
            if answer.next is not None:
                self._wanted = part.but(base=answer.base, head=answer.head, start=answer.next)
                _button(words, self.more)

    def _new_foot(self) -> ui.element:
        if self._foot:
            self._foot.delete()
        with self._frame:
            self._foot = ui.element("div")
        return self._foot


def _file(fetch: Fetch, part: DiffPart, file: ChangedFile, *, opened: bool) -> None:
    with ui.element("details").classes("diff-file") as details, ui.element("summary"):
        name = f"{file.renamed_from} → {file.path}" if file.renamed_from else file.path
        ui.label(name).classes("diff-path")
        if file.kind in ("added", "removed"):
            ui.label("new" if file.kind == "added" else "deleted").classes("muted")
        _counts(file.added, file.removed)
    parts = _Parts(details, fetch, part, _patch)
    if opened:
        details.props("open")
        ui.timer(0, parts.begin, once=True)
    details.on("toggle", parts.begin, args=[])


def _patch(_: DiffPart, diff: Diff) -> str:
    if diff.lines:
        # One element for a thousand lines. `_markup` escapes them.
        ui.html(_markup(diff.lines), sanitize=False).classes("diff-part")
    else:
        ui.label("A binary file." if diff.files[0].binary else "No line changed.").classes("muted diff-note")
    return f"Show more lines ({diff.line_count - (diff.next or 0):,} left)"


def _markup(lines: Iterable[Line]) -> str:
    return "".join(
        f'<div class="diff-line {_MARKS.get(line.text[:1], "")}" data-old="{line.old or ""}" '
        f'data-new="{line.new or ""}">{escape(line.text)}</div>'
        for line in lines
    )


def _counts(added: int, removed: int) -> None:
    if added:
        ui.label(f"+{added:,}").classes("diff-added")
    if removed:
        ui.label(f"-{removed:,}").classes("diff-removed")


def _button(words: str, act: Callable[[], Awaitable[None]]) -> None:
    with ui.element("button").classes("button").props("type=button").on("click", act, args=[]):
        ui.label(words)
