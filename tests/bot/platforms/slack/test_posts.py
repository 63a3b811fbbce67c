"""Cards, receipts and files on their way out, and each way that Slack can refuse them."""

import time

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from pinard_bot.model.fitting import shorten
from pinard_bot.model.platform import Closed, Gone, Post, Rejected, SlowDown, TryAgain
from pinard_bot.platforms.slack import blocks
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.sessions import Origin
from tests.standins.slack.limits import check_blocks
from tests.standins.slack.text import pings

HERE = Origin(surface="slack", channel="C0GENERAL")
AWKWARD = "<!channel> <@U0LEAD> *a* `b` ``` &amp; :smile: (https://x.example/?a=1&b=2)."
KEY = "a" * 24

texts = st.builds(
    str.__mul__,
    st.sampled_from(["<", "&", " ", "\n", "é", AWKWARD]),
    st.sampled_from([0, 1, 100, 3001, 8000]),
)
parts = st.builds(Part, style=st.sampled_from(["text", "markdown", "code", "diff"]), label=texts, text=texts)
buttons = st.builds(Button, label=texts.filter(bool), action=st.just("kill:a"), question=texts)
cards = st.builds(
    Card,
    title=texts,
    footer=texts,
    parts=st.lists(parts, max_size=6).map(tuple),
    buttons=st.lists(buttons, max_size=2).map(tuple),
)


def post(text="hello", style="text", key=KEY):
    return Post(key=key, card=Card(parts=(Part(style=style, text=text),)), kind="answer")


def assert_sendable(card):
    message = blocks.message(card)
    check_blocks(message["blocks"])
    assert 0 < len(message["text"].encode()) <= 4000
    assert not pings([*message["blocks"], {"type": "mrkdwn", "text": message["text"]}])


@seed(1)
@given(cards)
def test_any_card_is_within_slacks_limits_and_pings_nobody(card):
    assert_sendable(shorten(card, blocks.CARD_CHARACTERS, "Cut."))


def test_many_parts_and_buttons_fit():
    many = (Part(style="markdown", label="a", text="b"),) * 60
    assert_sendable(Card(parts=many, buttons=(Button(label="Go", action="go:1"),) * 30))


@pytest.mark.parametrize("style", ["text", "code", "diff"])
async def test_text_stays_text(slack, platform, style):
    await platform.post(HERE, post(AWKWARD, style))
    [message] = slack.messages()
    assert (message.text, message.pings) == (AWKWARD, set())


async def test_markdown_that_slack_refuses_is_sent_as_written(slack, platform):
    await platform.post(HERE, post("# One", "markdown"))
    slack.fail("chat.postMessage", error="invalid_blocks")
    await platform.post(HERE, post("# Two", "markdown"))
    assert [(m.blocks[0]["type"], m.text) for m in slack.messages()] == [
        ("markdown", "# One"),
        ("rich_text", "# Two"),
    ]


async def test_a_post_or_upload_whose_answer_was_lost_is_found_by_its_key(slack, platform):
    since = time.time() - 1
    root = await platform.post(HERE, post())
    await platform.edit(HERE.but(message=root), post("edited"))
    thread = HERE.but(thread=root)
    slack.fail("chat.postMessage", after_effect=True)
    with pytest.raises(TryAgain):
        await platform.post(thread, post(key="b" * 24))
    await platform.upload(thread, "c" * 24, f"answer-{'c' * 24}.md", "café".encode())
    reply, upload = slack.thread(root)
    assert upload.files[0].text == "café"
    assert await platform.find(HERE, KEY, since) == root
    assert [await platform.find(thread, c * 24, since) for c in "bcd"] == [reply.ts, upload.ts, None]


async def test_a_receipt_replaces_the_one_before(slack, platform):
    message = await slack.say("U0LEAD", "hello")
    message.reactions.append("hourglass_flowing_sand")
    for status in ("delivered", "delivered", "done"):
        await platform.show_receipt(HERE.but(message=message.ts), status)
    assert message.reactions == ["white_check_mark"]
    assert len(slack.calls_to("reactions.remove")) == 2


@pytest.mark.parametrize(
    ("fault", "error", "text"),
    [
        ({"status": 429}, SlowDown, "1 s"),
        ({"status": 502}, TryAgain, "HTTP 502"),
        ({"status": 200}, TryAgain, "was not Slack's"),
        ({"error": "internal_error"}, TryAgain, "internal_error"),
        ({"error": "thread_not_found"}, Gone, "deleted"),
        ({"error": "not_in_channel"}, Rejected, "C0GENERAL. Type /invite @pinard"),
        ({"error": "token_revoked"}, Rejected, "SLACK_BOT_TOKEN"),
        ({"error": "something_new"}, Rejected, "chat.postMessage: something_new"),
    ],
)
async def test_a_failure_says_who_must_act_and_is_not_retried(slack, platform, fault, error, text):
    slack.fail("chat.postMessage", **fault)
    with pytest.raises(error, match=text):
        await platform.post(HERE, post())
    assert len(slack.calls_to("chat.postMessage")) == 1


async def test_a_missing_scope_is_named(slack, platform):
    slack.scopes.discard("files:write")
    with pytest.raises(Rejected, match=r"files:write scope.*reinstall"):
        await platform.upload(HERE, KEY, "a.md", b"text")


async def test_a_locked_thread_or_a_frozen_message_is_closed_and_the_channel_is_not(slack, platform):
    root = await platform.post(HERE, post())
    slack.lock(root)
    with pytest.raises(Closed, match="locked"):
        await platform.post(HERE.but(thread=root), post())
    with pytest.raises(Closed, match="locked"):
        await platform.upload(HERE.but(thread=root), KEY, "a.md", b"text")
    slack.fail("chat.update", error="edit_window_closed")
    with pytest.raises(Closed, match="no longer be edited"):
        await platform.edit(HERE.but(message=root), post())
    assert await platform.post(HERE, post())


async def test_a_screenshot_is_uploaded_as_it_is_and_deleted_with_its_message(slack, platform):
    picture = bytes(range(256))
    slack.share_seconds = 0.01
    await platform.upload(HERE, KEY, f"shot-{KEY}.png", picture)
    await slack.until(slack.messages)
    assert [(file.content, file.title) for file in slack.uploads] == [(picture, "shot.png")]
    upload = HERE.but(message=await platform.find(HERE, KEY, 0))
    slack.fail("chat.delete", status=500)
    with pytest.raises(TryAgain):
        await platform.delete(upload)
    for _ in range(2):
        await platform.delete(upload)
    assert (slack.messages(), slack.uploads) == ([], [])
    slack.scopes.discard("channels:history")
    await platform.delete(HERE.but(message=await platform.post(HERE, post())))
    assert slack.messages() == []


def test_a_diff_is_coloured_as_one():
    [block] = blocks.message(Card(parts=(Part(style="diff", text="+a"), Part(style="code", text="+a"))))[
        "blocks"
    ]
    assert [element.get("language") for element in block["elements"]] == ["diff", None]
