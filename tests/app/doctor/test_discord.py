import pytest

from pinard_bot.platforms.checkup import examine as examine_chats
from pinard_bot.platforms.discord import checkup
from pinard_bot.platforms.discord.settings import PERMISSIONS
from tests.standins.discord import FakeDiscord

SEND = PERMISSIONS["Send Messages"]


@pytest.fixture
async def discord(site):
    async with FakeDiscord() as discord:
        site.env |= discord.env
        site.configure(chat={"discord": {"channel": discord.channel}})
        yield discord
    assert (discord.violations, discord.posts()) == ([], [])


def faults(findings):
    return "\n".join(f"{one.verdict}: {one.text} Fix: {one.fix}" for one in findings if one.verdict != "ok")


async def test_each_fault_is_named_with_its_fix(discord, site):
    assert [one.verdict for one in await checkup.findings(discord.env, [discord.channel])] == ["ok"] * 3
    discord.message_content = False
    discord.permissions.discard("ADD_REACTIONS")
    intent, permission = faults(await checkup.findings(discord.env, [discord.channel])).splitlines()
    assert intent.startswith("warning")
    assert "Fix: Turn on Message Content Intent" in intent
    assert "lacks Add Reactions." in permission
    discord.in_guild = False
    assert "invite link" in faults(await checkup.findings(discord.env, [discord.channel]))


async def test_a_broken_slack_does_not_hide_discords_findings(site, discord):
    site.env |= {
        "SLACK_BOT_TOKEN": "xoxb-1",
        "SLACK_APP_TOKEN": "xapp-1",
        "PINARD_SLACK_API_URL": "http://[x",
    }
    verdicts = {one.subject: one.verdict for one in await examine_chats(site.vignoble)}
    assert (verdicts["Slack"], verdicts["Discord token"]) == ("failed", "ok")


@pytest.mark.parametrize(("token", "said"), [("xoxb-hush", "a Slack token"), ("a.b.hush", "Discord refused")])
async def test_a_wrong_token_is_named_and_never_quoted(discord, token, said):
    found = faults(await checkup.findings(discord.env | {"DISCORD_TOKEN": token}))
    assert said in found
    assert "hush" not in found


@pytest.mark.parametrize(
    ("extra", "overwrites", "lacks"),
    [
        (0, [("server", 0, SEND)], True),
        (0, [("role", SEND, 0), ("server", 0, SEND)], False),
        (0, [("role", SEND, 0), ("second", 0, SEND)], False),
        (0, [("bot", 0, SEND), ("role", SEND, 0)], True),
        (0, [("someone", 0, SEND)], False),
        (1 << 3, [("bot", 0, SEND)], False),
    ],
)
def test_overwrites_apply_in_discords_order(extra, overwrites, lacks):
    given = [checkup.Overwrite(id=id, allow=allow, deny=deny) for id, allow, deny in overwrites]
    channel = checkup.Channel(type=0, guild_id="server", permission_overwrites=given)
    roles = [checkup.Role(id="role", permissions=sum(PERMISSIONS.values()) | extra)]
    missing = checkup.lacking("bot", checkup.Member(roles=["role", "second"]), roles, channel)
    assert missing == (["Send Messages"] if lacks else [])
