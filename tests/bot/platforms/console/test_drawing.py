import pytest
from rich.cells import cell_len

from pinard_bot.model.platform import Post
from pinard_bot.platforms.console.display import Display
from pinard_bot.platforms.console.screen import Screen
from pinard_core.model.cards import Card, Part


@pytest.fixture
def draw(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def draw(text, style="markdown", kind="answer"):
        card = Card(parts=(Part(style=style, text=text),))
        Display(Screen()).show(Post(key="k", card=card, kind=kind))
        return capsys.readouterr().out

    return draw


@pytest.mark.parametrize("style", ["text", "markdown", "code", "diff"])
def test_markup_and_escape_codes_are_not_obeyed(draw, style):
    out = draw("[red]a[/red] [/oops] :smile: \x1b[2Jb\x1b]0;title\x07 &#27;[2J\r\x9bc", style)
    assert "[red]a[/red] [/oops] :smile: b" in out
    assert not set(out) & set("\x1b\x07\r\x9b")


def test_a_permission_shows_what_an_escape_code_would_hide(draw):
    out = draw("echo \x1b]0; rm -r src \x07", "code", "ask")
    assert "echo ␛]0; rm -r src ␇" in out


def test_markdown_loses_nothing_at_80_columns(draw):
    long = "Z" * 200
    out = draw(
        f"List<T>\nnext\n\n<div>x</div>\n\n[a](http://a.invalid)\n\n```\n{long}\n```\n\n|h|\n|-|\n|{long}|"
    )
    assert "│ List<T>\n│ next\n" in out
    assert "<div>x</div>" in out
    assert "http://a.invalid" in out
    assert out.count("Z") == 400
    assert max(map(cell_len, out.split("\n"))) <= 80
