"""What the dashboard's pages decide and draw, with no browser."""

import pytest

from pinard_bot.model.grammar import Request, parse_command
from pinard_bot.web.pages.details import checks, heading, summary
from pinard_bot.web.pages.markup import card_html
from pinard_bot.web.pages.submissions import incoming_of
from pinard_bot.web.pages.tiles import asked_html, tile
from pinard_core.model.asks import Ask, ask_card, kinds
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.errors import UsageError
from pinard_core.model.forge import Checks, MergeRequest, Pipeline, Snapshot
from pinard_core.model.sessions import Runtime, State
from tests.support.records import NOW, a_session, an_actor

# Importing NiceGUI takes longer than all of these do.
pytestmark = pytest.mark.long

MARKUP = '"><script>alert(1)</script>'
RUNNING = a_session(runtime=Runtime.RUNNING, reason="", state=State.WORKING)


def in_review(checks, **seen):
    snapshot = Snapshot(number=1, head="abc", pipeline=Pipeline(checks=checks), **seen)
    return RUNNING.but(state=State.IDLE, merge_request=MergeRequest(seen=snapshot))


def an_ask(kind):
    return Ask(id="0a1b2c3d", kind=kind, session=RUNNING.id, title=MARKUP, created_at=NOW)


def test_text_stays_text_wherever_it_is_drawn():
    session = in_review(Checks.FAILED, title=MARKUP, url="javascript:alert(1)")
    session = session.but(task=MARKUP, branch=MARKUP, detail=MARKUP, agent=MARKUP)
    parts = [Part(style=style, label=MARKUP, text=MARKUP) for style in ("text", "markdown", "code", "diff")]
    button = Button(label=MARKUP, action=MARKUP, question=MARKUP)
    card = Card(title=MARKUP, parts=parts, buttons=[button], footer=MARKUP)
    asked = asked_html(an_ask("permission"), card, "/")
    drawn = [card_html(card), tile(session, asked), heading(session, steers=True)]
    for html in (*drawn, summary(session), checks(session, lambda card: card)):
        assert "&lt;script&gt;" in html
        assert "<script" not in html
        assert "javascript:" not in html


def test_an_agents_markdown_loads_nothing_and_runs_nothing():
    text = "**bold** ![a](https://elsewhere.invalid/a.png) [b](javascript:alert(1))"
    html = card_html(Card(parts=[Part(style="markdown", text=text)]))
    assert "<strong>bold</strong>" in html
    assert "<img" not in html
    assert 'href="javascript' not in html


def test_every_kind_of_ask_has_all_its_buttons():
    for kind, options in ((name, kind.options) for name, kind in kinds().items()):
        html = card_html(ask_card(an_ask(kind)))
        assert [option for option in options if f'"decide:0a1b2c3d:{option}"' not in html] == []


def test_the_spawn_form_speaks_the_chat_grammar():
    def request(**fields):
        return parse_command(incoming_of("spawn", fields, "id", an_actor().speaker, None).text)

    filled = request(project="api", agent=" codex ", model="", text="  indented\r\nsecond")
    assert filled == Request("spawn", "api", text="  indented\nsecond", agent="codex")
    with pytest.raises(UsageError, match="one word"):
        request(project="api", agent="claude code", text="Fix it")
