import pytest

from pinard_bot.platforms.checkup import channels_of
from pinard_bot.platforms.checkup import examine as examine_chats
from pinard_bot.platforms.slack.checkup import findings
from tests.standins.slack import FakeSlack


@pytest.fixture
async def slack():
    async with FakeSlack() as slack:
        yield slack
    assert (slack.violations, slack.posts(), slack.open_sockets) == ([], [], 0)


def failures(findings):
    return [f"{one.subject}: {one.text} Fix: {one.fix}" for one in findings if one.verdict == "failed"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"SLACK_BOT_TOKEN": "xapp-hush", "SLACK_APP_TOKEN": "xoxb-hush"}, "are swapped. Fix: Exchange"),
        ({"SLACK_APP_TOKEN": "xoxb-hush"}, "is a bot token, which belongs in SLACK_BOT_TOKEN"),
        ({"SLACK_BOT_TOKEN": "xoxp-hush"}, "is a user token"),
        ({"SLACK_APP_TOKEN": "0f" * 16}, "is a signing or client secret"),
        ({"SLACK_BOT_TOKEN": f"{'hush' * 6}.abcdef.{'hush' * 9}"}, "is a Discord token"),
        ({"SLACK_BOT_TOKEN": "xoxb-hush"}, "refused SLACK_BOT_TOKEN (invalid_auth). Fix: Copy"),
        ({"SLACK_APP_TOKEN": "xapp-hush"}, "refused SLACK_APP_TOKEN (invalid_auth). Fix: Make"),
    ],
)
async def test_a_wrong_token_is_named_and_never_quoted(slack, given, said):
    [failure] = failures(await findings(slack.env | given))
    assert said in failure
    assert not any(token in failure for token in given.values())


async def test_tokens_of_two_apps(slack, monkeypatch):
    assert failures(await findings(slack.env)) == []
    monkeypatch.setattr("tests.standins.slack.methods.APP", "A0OTHER")
    [failure] = failures(await findings(slack.env))
    assert "of the app A0PINARD, and SLACK_BOT_TOKEN is of A0OTHER" in failure


async def test_missing_scopes_are_listed(slack):
    slack.scopes.difference_update({"commands", "users:read"})
    [failure] = failures(await findings(slack.env))
    assert "lacks commands, users:read." in failure


async def test_every_named_channel_is_checked(slack, site):
    left, private = slack.add_channel("C0LEFT", member=False), "C0PRIVATE"
    slack.add_channel(private, member=False, private=True)
    site.env |= slack.env
    site.configure(chat={"slack": {"channel": slack.channel, "bind": {left: "api", private: "api"}}})
    found = failures(await findings(site.vignoble.env, channels_of(site.vignoble, "slack")))
    assert [text.partition(":")[0] for text in found] == [f"Slack channel {id}" for id in (left, private)]
    assert all("Fix: Type /invite" in text for text in found)


async def test_a_platform_that_is_down_or_has_no_token(slack, site):
    slack.fail("auth.test", status=503)
    site.env |= slack.env
    site.configure(chat={"discord": {"channel": "80351110224678913"}})
    down, discord = failures(await examine_chats(site.vignoble))
    assert "HTTP 503. Fix: Check the network" in down
    assert "pinard setup discord" in discord
