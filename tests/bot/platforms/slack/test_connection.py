"""Tokens, and keeping one socket open."""

import asyncio

import pytest

from pinard_bot.model.platform import Rejected
from pinard_bot.platforms.slack import connection
from pinard_bot.platforms.slack.settings import read_settings
from pinard_bot.platforms.slack.translator import Slack
from pinard_core.model.errors import ConfigError

TOKENS = {"SLACK_BOT_TOKEN": "xoxb-1", "SLACK_APP_TOKEN": "xapp-1"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"SLACK_BOT_TOKEN": "xapp-secret", "SLACK_APP_TOKEN": "xoxb-secret"}, "are swapped"),
        ({"SLACK_BOT_TOKEN": "xoxp-secret"}, "SLACK_BOT_TOKEN is a user token.*OAuth & Permissions"),
        ({"SLACK_APP_TOKEN": "secret"}, "SLACK_APP_TOKEN is the wrong kind.*xapp-"),
        ({"SLACK_APP_TOKEN": ""}, "SLACK_APP_TOKEN is not set.*connections:write"),
        ({"SLACK_BOT_TOKEN": "xoxb-secret\u200b"}, "stray character"),
        ({"PINARD_SLACK_API_URL": "slack-gov.com"}, "whole URL"),
    ],
)
def test_a_wrong_variable_is_named_and_no_token_is_quoted(given, cause):
    with pytest.raises(ConfigError, match=cause) as raised:
        read_settings(TOKENS | given)
    assert "secret" not in str(raised.value)


def test_a_trailing_slash_or_pasted_space_changes_nothing():
    untidy = {"SLACK_BOT_TOKEN": " xoxb-1\n", "PINARD_SLACK_API_URL": "https://slack.com/api/"}
    assert read_settings(TOKENS | untidy) == read_settings(TOKENS)
    assert read_settings(TOKENS).api_url == "https://slack.com/api/"


@pytest.mark.parametrize(
    ("url", "trusted"),
    [
        ("https://files.slack.com/files-pri/T1-F1/a.png", True),
        ("http://files.slack.com/a.png", False),
        ("https://notslack.com/a.png", False),
        ("https://files.slack.com@docs.example.com/a", False),
        ("", False),
    ],
)
def test_only_slack_is_given_the_token(url, trusted):
    assert read_settings(TOKENS).is_slack(url) is trusted


@pytest.mark.parametrize("name", TOKENS)
async def test_a_token_that_slack_refuses_is_named(slack, listener, name):
    with pytest.raises(Rejected, match=f"Slack refused {name} .invalid_auth.*page"):
        await Slack(slack.env | {name: TOKENS[name]}).run(listener)


async def test_an_outage_at_start_is_reported_and_outlasted(slack, listener):
    slack.fail("auth.test", status=503)
    slack.fail("apps.connections.open", status=429)
    running = asyncio.create_task(Slack(slack.env).run(listener))
    await listener.connections(1)
    running.cancel()
    await asyncio.wait([running])
    assert "HTTP 503" in listener.states[0]
    assert "wait 1 s" in listener.states[1]


async def test_a_refresh_leaves_no_gap_and_closes_the_old_socket(slack, listener, platform):
    slack.refresh_sockets()
    await slack.until(lambda: slack.sockets_opened == 2 and slack.open_sockets == 1)
    await slack.command("U0LEAD", "status")
    assert (await listener.next()).text == "status"
    assert listener.states == ["connected"]


async def test_a_silent_socket_is_replaced(slack, listener, platform, monkeypatch):
    monkeypatch.setattr(connection, "HEARTBEAT_SECONDS", 1)
    slack.drop_sockets()
    await listener.connections(2)
    slack.go_silent()
    await listener.connections(3)
    await slack.until(lambda: slack.open_sockets == 1)
    assert "was lost" in listener.states[1]
    assert "went silent" in listener.states[3]


async def test_socket_mode_being_switched_off_is_named(slack, listener, platform):
    slack.refresh_sockets("link_disabled")
    await listener.connections(2)
    assert "Socket Mode is off" in listener.states[1]
