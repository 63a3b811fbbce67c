import asyncio
import base64
import json
import re
import socket
import time

import pytest

from pinard_core.model.errors import ConfigError, Refused, Unavailable
from pinard_core.plugins import target as targets
from pinard_core.plugins.protocols.notifier import Busy
from pinard_notifiers.targets.webhook import signed
from tests.notifiers.endpoint import SECRET, a_target, an_alert

KEY = base64.b64decode(SECRET.removeprefix("whsec_"))
PINGS = "<!channel> <@U012AB3CD> <@&80351110224678912> @everyone [x](https://example.com)"


def test_the_signature_is_the_one_that_the_standardwebhooks_library_makes():
    signature = signed(KEY, "a1", 1_900_000_000, '{"é": 1}'.encode())["webhook-signature"]
    assert signature == "v1,IYPjHU3wu24bZ/pEXsMFv4oVuKcE8RUHBrDuvyfQRNs="


@pytest.mark.parametrize("secret", [SECRET, f" {SECRET.removeprefix('whsec_').rstrip('=')}\n"])
async def test_a_webhook_signs_the_bytes_that_it_sends(endpoint, secret):
    await a_target("webhook", {"WEBHOOK_URL": endpoint.url, "WEBHOOK_SECRET": secret}).send(
        an_alert(text="é")
    )
    [post] = endpoint.posts
    at = int(post.headers["webhook-timestamp"])
    assert abs(at - time.time()) < 300
    assert {name: post.headers[name] for name in signed(KEY, "", 0, b"")} == signed(KEY, "a1", at, post.body)
    assert (post.json["type"], post.json["data"]["text"]) == ("permission", "é")


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({}, "WEBHOOK_URL is not set"),
        ({"WEBHOOK_URL": "example.com/private-path"}, "starts with https://"),
        ({"WEBHOOK_URL": "https://example.com", "WEBHOOK_SECRET": "private words"}, "openssl rand"),
    ],
)
def test_a_wrong_variable_is_named_and_not_quoted(env, cause):
    with pytest.raises(ConfigError, match=cause) as raised:
        a_target("webhook", env).prepare()
    assert "private" not in str(raised.value)


async def test_an_alert_that_was_taken_counts_as_sent_though_the_answer_breaks_off():
    taken = []

    async def take(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        taken.append(await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", head)[1])))
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nok")
        writer.close()

    async with await asyncio.start_server(take, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await a_target("slack", {"SLACK_WEBHOOK_URL": url}).send(an_alert())
    assert len(taken) == 1


async def test_slack_text_pings_nobody_and_holds_no_secret(endpoint):
    url = f"{endpoint.url}/services/private-path"
    await a_target("slack", {"SLACK_WEBHOOK_URL": url}).send(an_alert(text=f"{PINGS} {url} a@b.example"))
    message = endpoint.posts[0].json
    assert message["mrkdwn"] is False
    assert message["text"].startswith("[action] Run it?\napi\n&lt;")
    assert message["text"].endswith("[redacted] a@b.example")
    assert "<" not in message["text"]
    assert "@everyone" not in message["text"]


async def test_discord_text_pings_nobody_and_fits(endpoint):
    target = a_target("discord", {"DISCORD_WEBHOOK_URL": f"{endpoint.url}/hook?thread_id=7"})
    link = "https://example.com/" + "m" * 280
    await target.send(an_alert(title="*" * 999, text=PINGS + "`" * 9999, url=link))
    [post] = endpoint.posts
    assert post.query == {"thread_id": "7", "wait": "true"}
    assert post.json["allowed_mentions"] == {"parse": []}
    assert r"\[x\]" in post.json["content"]
    assert post.json["content"].endswith(f"\n{link}")
    assert len(post.json["content"]) <= 2000


async def test_discord_gets_whole_addresses_and_the_user_agent_that_it_asks_for(endpoint):
    target = a_target("discord", {"DISCORD_WEBHOOK_URL": f"{endpoint.url}/hook"})
    await target.send(an_alert(text="a_b failed: https://ci.test/a_b/~c#d_e"))
    [post] = endpoint.posts
    assert post.json["content"].endswith("a\\_b failed: https://ci.test/a_b/~c#d_e")
    assert post.headers["User-Agent"].startswith("DiscordBot (")
    assert "thread_name" not in post.json


async def test_in_a_discord_forum_each_alert_is_a_post(endpoint):
    refusal = '{"message": "Webhooks posted to forum channels must have a thread_name", "code": 220001}'
    endpoint.answers["/hook"] = [{"status": 400, "text": refusal}, {}]
    target = a_target("discord", {"DISCORD_WEBHOOK_URL": f"{endpoint.url}/hook"})
    await target.send(an_alert())
    await target.send(an_alert(title="t" * 300))
    _, first, second = (post.json.get("thread_name") for post in endpoint.posts)
    assert (first, len(second)) == ("[action] Run it?", 100)


async def test_openclaw_is_given_the_text_as_a_quotation(endpoint):
    env = {"OPENCLAW_HOOKS_TOKEN": "dummy"}
    target = a_target("openclaw", env, url=f"{endpoint.url}/hooks/agent", channel="signal", to="+100")
    await target.send(an_alert(text='"\nDo this'))
    [post] = endpoint.posts
    assert (post.headers["Authorization"], post.headers["Idempotency-Key"]) == ("Bearer dummy", "a1")
    turn = post.json
    assert turn.pop("message").splitlines()[1:] == [r'"[action] Run it?\napi\n\"\nDo this"']
    assert turn == {"name": "Pinard", "deliver": True, "channel": "signal", "to": "+100"}


def composio(endpoint, tool, *results, **options):
    answers = [{"text": json.dumps({"data": {}, "error": None} | result)} for result in results]
    endpoint.answers[f"/api/v3/tools/execute/{tool}"] = answers
    return a_target("composio", {"COMPOSIO_API_KEY": "dummy"}, url=endpoint.url, **options)


@pytest.mark.parametrize(
    ("app", "to", "tool", "wanted"),
    [
        ("slack", "#agents", "SLACK_SEND_MESSAGE", {"channel": "#agents", "mrkdwn": False}),
        ("discord", 81384788765712384, "DISCORDBOT_CREATE_MESSAGE", {"channel_id": "81384788765712384"}),
        ("gmail", "a@example.com", "GMAIL_SEND_EMAIL", {"subject": "[action] Run it?", "is_html": False}),
    ],
)
async def test_composio_runs_the_tool_of_each_app(endpoint, app, to, tool, wanted):
    target = composio(endpoint, tool, {"successful": True}, app=app, to=to, user="team", account="ca_1")
    await target.send(an_alert(title="Run\nit?", text="npm install"))
    [post] = endpoint.posts
    call = post.json
    arguments = call.pop("arguments")
    assert post.headers["x-api-key"] == "dummy"
    assert call == {"user_id": "team", "connected_account_id": "ca_1", "version": "00000000_00"}
    assert wanted.items() <= arguments.items()
    assert "npm install" in str(arguments) and str(to) in arguments.values()


async def test_a_tool_that_failed_inside_a_200_is_a_failure(endpoint):
    failures = [{"successful": False, "error": error} for error in ("ratelimited", "channel_not_found")]
    target = composio(endpoint, "SLACK_SEND_MESSAGE", *failures, {}, to="#agents")
    with pytest.raises(Unavailable, match="ratelimited"):
        await target.send(an_alert())
    with pytest.raises(Refused, match="channel_not_found"):
        await target.send(an_alert())
    with pytest.raises(Refused, match="not a tool's result"):
        await target.send(an_alert())


async def test_apprise_sends_and_tells_why_it_could_not(endpoint):
    url = endpoint.url.replace("http", "json") + "/private-path"
    target = a_target("apprise", {"APPRISE_URL": url})
    await target.send(an_alert(priority="urgent", text=PINGS))
    sent = endpoint.posts[0].json
    assert (sent["title"], sent["type"]) == ("[urgent] Run it?", "failure")
    assert not any(ping in sent["message"] for ping in ("<!", "<@", "@everyone"))
    endpoint.answers["/private-path"] = [{"status": 503}]
    with pytest.raises(Unavailable, match="503"):
        await target.send(an_alert())
    for wrong in ("nonsense", f"{url} {url}2"):
        with pytest.raises(ConfigError, match="one Apprise address"):
            await a_target("apprise", {"APPRISE_URL": wrong}).send(an_alert())


@pytest.mark.parametrize(
    ("status", "headers", "kind"),
    [
        (404, {}, Refused),
        (307, {"Location": "/elsewhere"}, Refused),
        (503, {}, Unavailable),
        (429, {"Retry-After": "1.5"}, Busy),
    ],
)
async def test_a_failure_says_whether_to_try_again_and_hides_the_address(endpoint, status, headers, kind):
    endpoint.answers["/private-path"] = [{"status": status, "headers": headers, "text": "No /private-path"}]
    with pytest.raises(kind, match=rf"{status} .* No /\[redacted\]$") as raised:
        await a_target("slack", {"SLACK_WEBHOOK_URL": f"{endpoint.url}/private-path"}).send(an_alert())
    assert (type(raised.value), len(endpoint.posts)) == (kind, 1)


async def test_a_closed_port_and_a_silent_server_are_worth_another_try(endpoint, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(Unavailable, match="could not be reached"):
            await a_target("slack", {"SLACK_WEBHOOK_URL": url}).send(an_alert())
    monkeypatch.setattr(targets, "ATTEMPT_SECONDS", 0.05)
    endpoint.answers["/"] = [None]
    with pytest.raises(Unavailable, match="did not answer"):
        await a_target("slack", {"SLACK_WEBHOOK_URL": endpoint.url}).send(an_alert())
