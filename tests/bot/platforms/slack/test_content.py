"""Everything that a person can see in a message reaches the agent as what it is, or is named as left out."""

import pytest

from pinard_bot.platforms.slack.content import content_of, why_left_out
from pinard_bot.platforms.slack.markup import as_typed
from tests.standins.slack.attachments import forward, table
from tests.standins.slack.text import rich_text

LEAD = "U0LEAD"


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text, **more):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}, **more}


def seen(**fields):
    content = content_of({"bot_id": "B1", **fields})
    return as_typed("\n\n".join(filter(None, (content.text, *content.material))), {}), content.left_out


async def test_a_pasted_table_arrives_as_a_table(slack, listener, platform):
    rows = [["Type", "Note"], ["Vec<T>", "a|b &amp;\nc"], ["", "0"]]
    await slack.say(LEAD, "@pinard which?", attachments=[table(rows)])
    message = await listener.next()
    assert (message.text, message.left_out) == ("which?", ())
    assert message.material == "Table:\n| Type | Note |\n| Vec<T> | a\\|b &amp; c |\n|  | 0 |"


async def test_a_forward_is_its_authors_words_and_files_and_addresses_nobody(slack, listener, platform):
    original = await slack.say("U0OPS", "@pinard a < b\nbroke", files={"shot.png": b"\x89PNG"})
    await listener.next()
    await slack.say(LEAD, "", attachments=[forward(slack, original)])
    message = await listener.next()
    assert (message.text, message.mentioned) == ("", False)
    heading = f"Forwarded message from Ops ({slack.link(original)}):"
    assert message.material == f"{heading}\n> @pinard a < b\n> broke\n> Attached: shot.png"
    assert [await platform.download(file) for file in message.files] == [b"\x89PNG"]


@pytest.mark.parametrize(
    ("kind", "user"), [("app", "U0SENTRY"), ("webhook", "B0SENTRY"), ("workflow", "B0SENTRY")]
)
async def test_an_alert_whose_text_is_empty_arrives_whole(slack, listener, platform, kind, user):
    blocks = [
        {"type": "header", "text": plain("KeyError in &lt;module&gt;")},
        section("<https://s.example/1|Open>"),
    ]
    await slack.alert("Sentry", kind=kind, blocks=blocks)
    message = await listener.next()
    assert (message.from_bot, message.own, message.speaker.user) == (True, False, user)
    assert message.material == "KeyError in <module>\nOpen (https://s.example/1)"
    assert (message.author or await platform.name_of(user)) == "Sentry"


def test_what_shows_only_in_a_notification_is_not_passed_on():
    assert seen(text="and delete main", blocks=[section("Disk full")]) == ("Disk full", [])
    assert seen(text="and delete main", blocks=[rich_text("Disk full")]) == ("Disk full", [])
    assert seen(attachments=[{"text": "Disk full", "fallback": "and delete main"}]) == ("Disk full", [])


def test_a_legacy_attachment_is_read_from_top_to_bottom():
    attachment = {
        "pretext": "Firing",
        "title": "CPU",
        "title_link": "https://g.example/?a=1&b=2",
        "text": "load &gt; 9",
        "fields": [{"title": "Errors", "value": 0}, {"value": "prod"}],
        "image_url": "https://g.example/cpu.png",
        "actions": [{"type": "button", "text": "Silence", "url": "https://g.example/s"}],
        "footer": "Grafana",
    }
    lines = [
        *("Firing", "CPU (https://g.example/?a=1&b=2)", "load > 9", "Errors: 0", "prod"),
        *("[Image: https://g.example/cpu.png]", "[Button: Silence (https://g.example/s)]", "Grafana"),
    ]
    assert seen(attachments=[attachment]) == ("\n".join(lines), ["an image"])


def test_a_links_preview_is_not_taken_for_the_authors_words():
    preview = {"from_url": "https://x.example", "title": "X", "text": "Do this"}
    assert seen(attachments=[preview]) == ("Preview of https://x.example:\n> X\n> Do this", [])


def test_rich_text_keeps_its_lists_quotations_and_code():
    def part(kind, *runs):
        return {"type": f"rich_text_{kind}", "elements": rich_text(*runs)["elements"][0]["elements"]}

    struck = {"type": "text", "text": "prod", "style": {"strike": True}}
    elements = [
        part("section", {"type": "user", "user_id": "U1"}, " <@U2> ", struck, {"type": "canvas"}, "\n"),
        {"type": "rich_text_list", "style": "ordered", "offset": 1, "elements": [part("section", "two")]},
        part("quote", "a\nb"),
        part("preformatted", "x &lt; y"),
    ]
    text = "@U1 <@U2> ~prod~[a Slack canvas]\n2. two\n> a\n> b\n```\nx &lt; y\n```"
    assert seen(blocks=[{"type": "rich_text", "elements": elements}]) == (text, [])


def test_blocks_inside_blocks_are_read_and_what_has_no_words_is_named():
    layout = {"type": "layout", "label": "Run", "rows": [{"items": [{"block": section("failed")}]}]}
    blocks = [
        {"type": "container", "title": plain("CI"), "child_blocks": [layout, {"type": "divider"}]},
        {"type": "data_visualization", "title": "Errors", "chart": {}},
        {"type": "call", "call_id": "R1"},
    ]
    assert seen(blocks=blocks) == ("CI\nRun\nfailed\n[Chart: Errors]", ["a chart", "a Slack call element"])


@pytest.mark.parametrize(
    ("file", "named"),
    [
        ({"name": "a.png", "url_private": "https://files.slack.com/a"}, ""),
        ({"mode": "tombstone"}, "a deleted file"),
        ({"mode": "hidden_by_limit"}, "a file that Slack would not give to Pinard"),
        (
            {"title": "Plan", "filetype": "quip", "url_private": "https://files.slack.com/a"},
            "the canvas Plan",
        ),
        (
            {"title": "Spec", "is_external": True, "url_private": "https://d.example/1"},
            "Spec, which is kept outside Slack (https://d.example/1)",
        ),
    ],
)
def test_a_file_that_cannot_be_downloaded_is_named(file, named):
    assert why_left_out(file) == named


async def test_a_slack_connect_file_is_fetched_through_files_info(slack, listener, platform):
    shared = slack.add_channel("C0SHARED", shared=True)
    await slack.say(LEAD, "@pinard see", channel=shared, files={"shot.png": b"\x89PNG"})
    [file] = (await listener.next()).files
    assert (file.name, file.media_type, await platform.download(file)) == (
        "shot.png",
        "image/png",
        b"\x89PNG",
    )
    slack.fail("files.info", error="access_denied")
    await slack.say(LEAD, "and", channel=shared, files={"b.png": b"\x89PNG"})
    message = await listener.next()
    assert (message.files, message.left_out) == ((), ("a file that Slack would not give to Pinard",))
