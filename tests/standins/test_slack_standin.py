"""The Slack stand-in serves real slack-bolt, and refuses what Slack refuses."""

import asyncio
import contextlib
import json

import aiohttp
import pytest
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient

from tests.standins.slack import BOT_USER, FakeSlack, NotAcknowledged, methods, sockets

LEAD = "U0LEAD"


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def markdown(text):
    return {"type": "markdown", "text": text}


def button(label="Allow", action_id="allow", value="ask-1"):
    return {"type": "button", "text": plain(label), "action_id": action_id, "value": value}


def actions(*buttons):
    return {"type": "actions", "elements": list(buttons)}


def form(title="Spawn"):
    project = {"type": "static_select", "action_id": "v", "options": [{"text": plain("API"), "value": "api"}]}
    task = {"type": "plain_text_input", "action_id": "v"}
    blocks = [
        {"type": "input", "block_id": "project", "label": plain("Project"), "element": project},
        {"type": "input", "block_id": "task", "label": plain("Task"), "element": task},
    ]
    return {
        "type": "modal",
        "callback_id": "spawn",
        "title": plain(title),
        "submit": plain("Go"),
        "blocks": blocks,
    }


async def refusal(call):
    with pytest.raises(SlackApiError) as caught:
        await call
    return caught.value.response


@pytest.fixture
async def slack():
    async with FakeSlack(ping_seconds=0.05) as slack:
        yield slack


@pytest.fixture
def client(slack):
    env = slack.env
    return AsyncWebClient(env["SLACK_BOT_TOKEN"], base_url=env["PINARD_SLACK_API_URL"], retry_handlers=[])


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@contextlib.asynccontextmanager
async def connected(slack, app, ping_interval=10):
    before = slack.open_sockets
    handler = AsyncSocketModeHandler(app, slack.env["SLACK_APP_TOKEN"], ping_interval=ping_interval)
    await handler.connect_async()
    await slack.until(lambda: slack.open_sockets > before)
    try:
        yield
    finally:
        await handler.close_async()


@pytest.fixture
def app(client):
    app = AsyncApp(client=client)

    @app.event("message")
    @app.event("app_mention")
    async def ignore():
        pass

    @app.command("/pinard")
    async def echo(ack, command):
        await ack(f"Heard {command['text']}")

    return app


@pytest.fixture
async def bot(slack, app):
    async with connected(slack, app):
        yield app


def events(message):
    return [envelope.payload["event"] for envelope in message.envelopes]


async def test_a_command_arrives_encoded_and_its_ack_is_private(slack, bot):
    envelope = await slack.command(LEAD, "a<b & https://example.com/?x=1&y=2.")
    assert envelope.payload["text"] == "a&lt;b &amp; <https://example.com/?x=1&amp;y=2>."
    assert envelope.ack_delay > 0
    assert "Heard a<b &" in slack.private(LEAD)[0]
    assert slack.messages() == slack.private("U0OTHER") == []


async def test_a_response_url_works_five_times(slack, bot, http):
    url = (await slack.command(LEAD, "x")).payload["response_url"]
    assert [(await http.post(url, json={"text": "more"})).status for _ in range(6)] == [200] * 5 + [404]
    assert len(slack.private(LEAD)) == 6
    assert "used_url" in slack.violations[0]


async def test_a_mention_is_two_events_and_a_retry_keeps_its_event_id(slack, bot):
    message = await slack.mention(LEAD, "status")
    assert [(e["type"], e["text"]) for e in events(message)] == [
        ("app_mention", f"<@{BOT_USER}> status"),
        ("message", f"<@{BOT_USER}> status"),
    ]
    first, retry = message.envelopes[0], await slack.redeliver(message.envelopes[0])
    assert (retry.payload["event_id"], retry.retry_attempt) == (first.payload["event_id"], 1)
    assert retry.id != first.id
    direct = await slack.mention(LEAD, "status", channel=slack.dm(LEAD))
    assert [event["channel_type"] for event in events(direct)] == ["im"]


async def test_the_bots_own_posts_edits_and_deletions_come_back(slack, bot, client):
    ts = (await client.chat_postMessage(channel=slack.channel, text="t", blocks=[section("one")]))["ts"]
    await client.chat_update(channel=slack.channel, ts=ts, text="two &lt;!here&gt; <!channel>")
    [message] = slack.messages()
    assert (message.text, message.edits, message.pings) == ("two <!here> <!channel>", ["one"], {"!channel"})
    link = await client.chat_getPermalink(channel=slack.channel, message_ts=ts)
    assert link["permalink"].endswith(ts.replace(".", ""))
    await client.chat_delete(channel=slack.channel, ts=ts)
    assert [event.get("subtype") for event in events(message)] == [None, "message_changed", "message_deleted"]
    await slack.until(lambda: all(envelope.ack_delay for envelope in message.envelopes))
    assert slack.messages() == []


@pytest.mark.parametrize("replace", [None, False])
async def test_an_answer_to_a_click_replaces_the_card_unless_told_not_to(slack, bot, client, replace):
    @bot.action("allow")
    async def allow(ack, action, respond):
        await ack()
        await respond(f"Allowed {action['value']}", replace_original=replace)

    await client.chat_postMessage(channel=slack.channel, text="t", blocks=[actions(button())])
    card = slack.find(button="Allow")
    await slack.click(LEAD, card, "Allow")
    await slack.until(lambda: slack.calls_to("response_url"))
    expected = ([], []) if replace is None else (["Allow"], ["Allowed ask-1"])
    assert (card.buttons, [message.text for message in slack.private(LEAD)]) == expected


async def test_a_form_stays_open_until_the_app_accepts_it(slack, bot, client):
    @bot.view("spawn")
    async def spawn(ack, view):
        values = view["state"]["values"]
        if values["task"]["v"]["value"] == "?":
            project = values["project"]["v"]["selected_option"]["value"]
            await ack(response_action="errors", errors={"task": f"Too vague for {project}"})
        else:
            await ack()

    await client.views_open(trigger_id=(await slack.command(LEAD)).payload["trigger_id"], view=form())
    [view] = slack.views
    with pytest.raises(ValueError, match="needs 'Task'"):
        await slack.submit(LEAD, view, {"Project": "API"})
    ack = await slack.submit(LEAD, view, {"Project": "API", "task": "?"})
    assert ack["errors"] == {"task": "Too vague for api"}
    assert await slack.submit(LEAD, view, {"project": "api", "Task": "Fix it"}) is None
    assert (view.open, slack.violations) == (False, [])


async def test_a_modal_needs_a_fresh_trigger_and_a_short_title(slack, bot, client, monkeypatch):
    trigger, late = [(await slack.command(LEAD)).payload["trigger_id"] for _ in range(2)]
    assert (await refusal(client.views_open(trigger_id=trigger, view=form("x" * 25))))[
        "error"
    ] == "invalid_arguments"
    await client.views_open(trigger_id=trigger, view=form("x" * 24))
    assert (await refusal(client.views_open(trigger_id=trigger, view=form())))[
        "error"
    ] == "exchanged_trigger_id"
    monkeypatch.setattr(methods, "TRIGGER_SECONDS", 0)
    assert (await refusal(client.views_open(trigger_id=late, view=form())))["error"] == "expired_trigger_id"


LIMITS = {
    "blocks": (50, lambda n: [section("x")] * n),
    "section": (3000, lambda n: [section("x" * n)]),
    "field": (2000, lambda n: [{"type": "section", "fields": [plain("x" * n)]}]),
    "fields": (10, lambda n: [{"type": "section", "fields": [plain("x")] * n}]),
    "header": (150, lambda n: [{"type": "header", "text": plain("x" * n)}]),
    "context": (10, lambda n: [{"type": "context", "elements": [plain("x")] * n}]),
    "buttons": (25, lambda n: [actions(*(button(action_id=str(i)) for i in range(n)))]),
    "same action_id": (1, lambda n: [actions(*[button()] * n)]),
    "same block_id": (1, lambda n: [{"type": "divider", "block_id": "b"}] * n),
    "label": (75, lambda n: [actions(button("x" * n))]),
    "value": (2000, lambda n: [actions(button(value="x" * n))]),
    "action_id": (255, lambda n: [actions(button(action_id="x" * n))]),
    "markdown in total": (12_000, lambda n: [markdown("x" * 6000), markdown("x" * (n - 6000))]),
    "all text": (13_200, lambda n: [markdown("x" * 12_000), section("x" * (n - 12_000))]),
}


@pytest.mark.parametrize(("most", "blocks"), LIMITS.values(), ids=LIMITS)
async def test_blocks_pass_at_each_limit_and_fail_past_it(slack, client, most, blocks):
    await client.chat_postMessage(channel=slack.channel, text="t", blocks=blocks(most))
    await refusal(client.chat_postMessage(channel=slack.channel, text="t", blocks=blocks(most + 1)))
    assert (len(slack.messages()), len(slack.violations)) == (1, 1)


@pytest.mark.parametrize(
    ("args", "error"),
    [
        ({"text": ""}, "no_text"),
        ({"blocks": [section("")]}, "invalid_blocks"),
        ({"blocks": [{"type": "section"}]}, "invalid_blocks"),
        ({"blocks": [{"type": "paragraph"}]}, "invalid_blocks"),
        ({"blocks": [actions()]}, "invalid_blocks"),
        ({"blocks": [actions(button() | {"style": "default"})]}, "invalid_blocks"),
        ({"text": "t", "markdown_text": "m"}, "markdown_text_conflict"),
        ({"text": "t", "thread_ts": 1.5}, "invalid_arguments"),
        ({"text": "t", "metadata": {"event_type": "post"}}, "invalid_metadata_format"),
    ],
)
async def test_malformed_posts_are_violations(slack, client, args, error):
    answer = await refusal(client.api_call("chat.postMessage", json={"channel": slack.channel, **args}))
    assert answer["error"] == error
    assert error in slack.violations[0]
    assert slack.messages() == []


async def test_long_text_is_cut_in_a_post_and_refused_in_an_edit(slack, client):
    ts = (await client.chat_postMessage(channel=slack.channel, text="x" * 40_001))["ts"]
    assert len(slack.find().text) == 40_000
    await client.chat_update(channel=slack.channel, ts=ts, text="x" * 4000)
    answer = await refusal(client.chat_update(channel=slack.channel, ts=ts, text="x" * 4001))
    assert answer["error"] == "msg_too_long"


async def test_forms_work_and_read_methods_ignore_json(slack, client):
    await client.api_call(
        "chat.postMessage", data={"channel": slack.channel, "blocks": json.dumps([section("a")])}
    )
    assert slack.find().text == "a"
    assert (await client.users_info(user=LEAD))["user"]["name"] == "lead"
    assert (await refusal(client.api_call("users.info", json={"user": LEAD})))["error"] == "invalid_arguments"


async def test_tokens_scopes_and_membership_are_enforced(slack, client):
    assert "chat:write" in (await client.auth_test()).headers["x-oauth-scopes"].split(",")
    outside = slack.add_channel("C0OUTSIDE", member=False)
    hidden = slack.add_channel("C0HIDDEN", member=False, private=True)
    assert not (await client.conversations_info(channel=outside))["channel"]["is_member"]
    theirs = await slack.say(LEAD, "hello")
    reaction = {"channel": slack.channel, "timestamp": theirs.ts, "name": "eyes"}
    await client.reactions_add(**reaction)
    assert theirs.reactions == ["eyes"]
    for error, call in {
        "invalid_auth": client.auth_test(token="xoxb-wrong"),
        "not_allowed_token_type": client.apps_connections_open(app_token=client.token),
        "not_in_channel": client.chat_postMessage(channel=outside, text="t"),
        "channel_not_found": client.chat_postEphemeral(channel=hidden, user=LEAD, text="t"),
        "already_reacted": client.reactions_add(**reaction),
        "no_reaction": client.reactions_remove(**reaction | {"name": "tada"}),
        "cant_update_message": client.chat_update(channel=slack.channel, ts=theirs.ts, text="t"),
    }.items():
        assert (await refusal(call))["error"] == error
    slack.scopes.discard("channels:history")
    answer = await refusal(client.conversations_history(channel=slack.channel))
    assert (answer["error"], answer["needed"], slack.violations) == ("missing_scope", "channels:history", [])


async def test_replies_made_with_no_socket_are_only_in_history(slack, client):
    metadata = {"event_type": "post", "event_payload": {"id": "p1"}}
    ts = (await client.chat_postMessage(channel=slack.channel, text="root", metadata=metadata))["ts"]
    replies = [await slack.say(LEAD, str(n), thread=ts) for n in range(4)]
    await client.chat_postEphemeral(channel=slack.channel, user=LEAD, text="psst", thread_ts=ts)
    assert (slack.thread(ts), slack.envelopes) == (replies, [])

    async def read(**args):
        pages = await client.conversations_replies(channel=slack.channel, ts=ts, oldest=replies[1].ts, **args)
        return [[message["text"] for message in page["messages"]] async for page in pages]

    assert await read(limit=2) == [["root", "2"], ["3"]]
    assert await read(inclusive=True) == [["root", "1", "2", "3"]]
    [bare] = (await client.conversations_history(channel=slack.channel))["messages"]
    [full] = (await client.conversations_history(channel=slack.channel, include_all_metadata=True))[
        "messages"
    ]
    assert (bare.get("metadata"), full["metadata"], full["reply_count"]) == (None, metadata, 4)


async def test_an_upload_lands_in_its_thread(slack, client):
    root = await slack.say(LEAD, "root")
    await client.files_upload_v2(channel=slack.channel, thread_ts=root.ts, filename="a.md", content="é")
    assert slack.thread(root)[0].files == slack.uploads
    assert [(file.name, file.text) for file in slack.uploads] == [("a.md", "é")]


async def test_a_download_without_the_token_or_scope_is_a_sign_in_page(slack, bot, client, http):
    [event] = events(await slack.say(LEAD, "look", files={"shot.png": b"\x89PNG"}))
    url, headers = event["files"][0]["url_private_download"], {"Authorization": f"Bearer {client.token}"}
    assert await (await http.get(url, headers=headers)).read() == b"\x89PNG"
    anonymous = await http.get(url)
    slack.scopes.discard("files:read")
    for answer in (anonymous, await http.get(url, headers=headers)):
        assert (answer.status, answer.content_type) == (200, "text/html")


async def test_failures_hit_matching_calls_before_or_after_their_effect(slack, client):
    slack.fail("chat.postMessage", status=503, match="unlucky", times=2)
    slack.fail("chat.postMessage", match="lost", after_effect=True)
    await client.chat_postMessage(channel=slack.channel, text="fine")
    for _ in range(2):
        assert (
            await refusal(client.chat_postMessage(channel=slack.channel, text="unlucky"))
        ).status_code == 503
    await client.chat_postMessage(channel=slack.channel, text="unlucky")
    with pytest.raises(aiohttp.ClientConnectionError):
        await client.chat_postMessage(channel=slack.channel, text="lost")
    assert [message.text for message in slack.messages()] == ["fine", "unlucky", "lost"]


async def test_a_rate_limit_tells_patient_callers_from_early_ones(slack, client):
    slack.rate_limit(slack.channel, seconds=60)
    await client.chat_postMessage(channel=slack.channel, text="first")
    for text in ("told", "early"):
        answer = await refusal(client.chat_postMessage(channel=slack.channel, text=text))
        assert (answer.status_code, int(answer.headers["Retry-After"]) > 1) == (429, True)
    slack.rate_limit(other := slack.add_channel("C0OTHER"))
    client.retry_handlers.append(AsyncRateLimitErrorRetryHandler())
    for text in ("one", "two"):
        await client.chat_postMessage(channel=other, text=text)
    assert len(slack.messages(other)) == 2
    assert [call.args["text"] for call in slack.early_calls] == ["early"]


async def test_a_delayed_call_is_recorded_before_it_takes_effect(slack, client):
    slack.delay("chat.postMessage", 0.1)
    post = asyncio.create_task(client.chat_postMessage(channel=slack.channel, text="slow"))
    await slack.until(lambda: slack.calls)
    assert slack.messages() == []
    await post
    assert slack.find("slow")


@pytest.mark.parametrize("fault", ["drop_sockets", "go_silent", "refresh_sockets"])
async def test_bolt_reconnects_after_each_socket_fault(slack, app, fault):
    async with connected(slack, app, ping_interval=0.5):
        await slack.until(lambda: slack.pongs)
        getattr(slack, fault)()
        assert slack.open_sockets == (0 if fault == "drop_sockets" else 1)
        with pytest.raises(NotAcknowledged, match="no working socket"):
            await slack.command(LEAD, "lost")
        await slack.until(lambda: len(slack.calls_to("apps.connections.open")) > 1)
        pongs = slack.pongs
        await slack.until(lambda: slack.pongs > pongs + 1)
        await slack.command(LEAD, "back")
        assert (slack.open_sockets, slack.private(LEAD)[0].text) == (1, "Heard back")


async def test_each_payload_goes_to_one_socket_which_must_ack(slack, bot, client, http, monkeypatch):
    url = (await client.apps_connections_open(app_token=slack.env["SLACK_APP_TOKEN"]))["url"]
    async with http.ws_connect(url) as second:
        assert (await second.receive_json())["num_connections"] == 2
        await slack.command(LEAD, "for bolt")
        monkeypatch.setattr(sockets, "ACK_SECONDS", 0.05)
        with pytest.raises(NotAcknowledged, match="no ack"):
            await slack.command(LEAD, "for the second")
        assert (await second.receive_json())["payload"]["text"] == "for the second"
    assert [message.text for message in slack.private(LEAD)] == ["Heard for bolt"]


async def test_a_failed_wait_shows_the_conversation(slack):
    await slack.say(LEAD, "is anyone there")
    with pytest.raises(AssertionError, match="U0LEAD: 'is anyone there'"):
        await slack.until(slack.find, timeout=0.01)
