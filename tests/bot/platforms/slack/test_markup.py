"""Text on its way in from Slack, and Markdown on its way out."""

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from pinard_bot.platforms.slack.markup import as_typed, harmless_markdown
from tests.standins.slack.text import pings, typed

PIECES = ["<", ">", "&", "&lt;", "&amp;", "`", "```", "\n", " ", "\\", "|", "a", "!here", "@U1", "<!channel>"]
texts = st.lists(st.sampled_from(PIECES)).map("".join)


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ("a &lt;b&gt; &amp;&amp; &amp;lt;", "a <b> && &lt;"),
        ("<https://x.example/?a=1&amp;b=2>", "https://x.example/?a=1&b=2"),
        ("edit <http://setup.py|setup.py>", "edit setup.py"),
        ("<https://x.example/1|the ticket>", "the ticket (https://x.example/1)"),
        ("<https://x.example/a/b/c|x.example/a/…>", "https://x.example/a/b/c"),
        ("<mailto:git@x.example|git@x.example>:acme/api", "git@x.example:acme/api"),
        ("<tel:5551234567|555-123-4567>", "555-123-4567"),
        ("<@U1> <@U2> <@U3|ops>", "@lead @U2 @ops"),
        ("<#C1|general> <#C2|> <#C3>", "#general #dev #C3"),
        ("<!here|here> <!channel> <!subteam^S1|@ops>", "@here @channel @ops"),
    ],
)
def test_slacks_markup_is_undone(sent, meant):
    assert as_typed(sent, {"@U1": "lead", "#C2": "dev"}) == meant


@seed(1)
@given(texts.filter(lambda text: "<@U1>" not in text))
def test_what_was_typed_comes_back(text):
    assert as_typed(typed(text), {}) == text


@pytest.mark.parametrize(
    "text",
    [
        "# Title\n> quoted **bold** [link](https://x.example/?a=1&b=2) <https://x.example>",
        "Use `Vec<T>` or ``a ` <b>``.",
        "```html\n<!DOCTYPE html>\n<p>@here &amp;</p>\n```",
        "1. Run:\n   ~~~\n   sort < in\n   ~~~",
        "````\n```\n<a>\n```\n<b>\n````",
    ],
)
def test_markdown_and_its_code_are_left_alone(text):
    assert harmless_markdown(text) == text


def test_prose_after_code_is_escaped():
    assert harmless_markdown("```\n<a>\n```\n<b> @here") == "```\n<a>\n```\n&lt;b> @\u2060here"


@seed(1)
@given(texts)
def test_no_markdown_can_ping(text):
    assert not pings([{"type": "markdown", "text": harmless_markdown(text)}])
