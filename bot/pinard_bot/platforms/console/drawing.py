"""Cards, as things that rich can print. Text goes in as `Text`, which is never read as markup."""

from collections.abc import Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt
from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import CodeBlock, Markdown, TableElement
from rich.panel import Panel
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from pinard_bot.model.fitting import reworded
from pinard_core.model.cards import Button, Card, Part, Tone
from pinard_core.model.text import printable

Numbered = Sequence[tuple[int, Button]]

COLOURS: dict[Tone, str] = {
    "neutral": "default",
    "busy": "cyan",
    "good": "green",
    "attention": "yellow",
    "bad": "red",
}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
# Stripping an escape sequence would hide its content from the person who must approve it.
_VISIBLE = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"}
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("image")


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield _part(Part(style="diff" if self.lexer_name == "diff" else "code", text=self.text.plain))


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            for column in table.columns:
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    """Markdown that loses nothing: rich's own drops what looks like HTML, joins lines, and cuts cells."""

    elements = Markdown.elements | {"fence": _Code, "code_block": _Code, "table_open": _Table}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for token in (child for block in self.parsed for child in block.children or ()):
            token.content = printable(token.content)
            if token.type == "softbreak":
                token.type = "hardbreak"


@dataclass(frozen=True)
class _Barred:
    """A bar down every line, so that an agent's words cannot pass for a card or a prompt."""

    content: RenderableType
    colour: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        bar = Segment("│ ", console.get_style(self.colour))
        for line in console.render_lines(
            self.content, options.update_width(options.max_width - 2), pad=False
        ):
            yield from (bar, *line, Segment.line())


@dataclass(frozen=True)
class _Buttons:
    """Lines of buttons, broken between them, so that a number stays beside its label."""

    buttons: Numbered

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        line, *rest = (_button(number, b.label, b.tone) for number, b in self.buttons)
        for button in rest:
            if (longer := Text.assemble(line, "   ", button)).cell_len > options.max_width:
                yield line
                longer = button
            line = longer
        yield line


def boxed(card: Card, buttons: Numbered) -> RenderableType:
    """A session or an ask."""
    content = _content(reworded(card, lambda text: text.translate(_VISIBLE)), buttons, gap=True)
    return Panel(content, box=box.ROUNDED, border_style=COLOURS[card.tone])


def barred(card: Card, buttons: Numbered) -> RenderableType:
    return _Barred(
        _content(card, buttons, gap=False), "dim" if card.tone == "neutral" else COLOURS[card.tone]
    )


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _content(card: Card, buttons: Numbered, *, gap: bool) -> Group:
    rows: list[RenderableType] = [plain(card.title, f"bold {COLOURS[card.tone]}")] if card.title else []
    for part in card.parts:
        rows += [Text()] if rows and part.label else []
        rows += [plain(part.label, "bold")] if part.label else []
        rows.append(_part(part))
    if buttons:
        rows += [Text()] if gap else []
        rows.append(_Buttons(buttons))
    if card.footer:
        rows.append(plain(card.footer, "dim"))
    return Group(*rows)


def _button(number: int, label: str, tone: Tone) -> Text:
    return Text.assemble((f"[{number}]", f"bold reverse {COLOURS[tone]}"), " ", plain(label, "bold"))


def _part(part: Part) -> RenderableType:
    text = printable(part.text).rstrip("\n")
    match part.style:
        case "markdown":
            return _Markdown(text)
        case "diff":
            return Text("\n").join(Text(line, _DIFF_COLOURS.get(line[:1], "")) for line in text.split("\n"))
        case "code":
            return Text(text, "cyan")
        case "text":
            return Text(text)
