"""The journey that the README opens with, on the default settings, on Slack and on Discord."""

import json

import pytest

from pinard_core.model.sessions import Session
from tests.journeys.surfaces.platforms import OnDiscord, OnSlack, Thread, session_of
from tests.journeys.surfaces.team import ACCOUNTS, start
from tests.standins import puppet

ALERT = "A bill of 1001 cents was paid with 999"
BROKEN = "def split(cents, people):\n    return [cents // people] * people\n"
FIXED = (
    "def split(cents, people):\n"
    "    share, left = divmod(cents, people)\n"
    "    return [share + 1] * left + [share] * (people - left)\n"
)
TEST = "from bill import split\nassert sum(split(1001, 3)) == 1001\n"


def use_script(site):
    """The agent stops halfway through the fix, until the file `go` is in the shared folder."""
    script = {
        "refunds": ["!say Refunds do not call `split`, so they were never affected."],
        "every bill": ["!say No, only bills that do not divide evenly."],
        "fix this": [
            "!plan +Reproduce it; >Mend split; Run the tests",
            f"!wait {site.shared / 'go'}",
            f"!quietly printf %b {json.dumps(FIXED)} > bill.py",
            "!quietly git commit -am 'Share the remainder fairly'",
            "!say `split` rounded every share down. The cents left over now go to one person each.",
        ],
    }
    (file := site.shared / "script.json").write_text(json.dumps(script))
    site.config["agents"]["puppet"]["command"] = puppet.command(log=site.log, script=file)


async def post_alert(fake, surface):
    if surface == "slack":
        return await fake.alert("Sentry", kind="webhook", attachments=[{"title": ALERT}])
    return await fake.alert(title=ALERT, name="Sentry")


@pytest.mark.parametrize("surface", ["slack", "discord"])
async def test_from_an_alert_to_a_merge_and_a_follow_up_across_a_restart(site, surface, slack, discord):
    fake, driver = {"slack": (slack, OnSlack), "discord": (discord, OnDiscord)}[surface]
    site.commit("bill.py", BROKEN)
    site.commit("check.py", TEST)
    site.use_defaults()
    use_script(site)
    await start(site, **{surface: fake}, vigne={"tests": {"command": "python3 -B check.py"}})
    lead = await driver(fake).ready()
    thread = Thread("", await post_alert(fake, surface))

    async def say(person, text, **more):
        send = fake.mention if "@pinard" in text and surface == "discord" else fake.say
        return await send(ACCOUNTS[person][surface], text, thread=thread.root, **more)

    await say("viewer", "A customer sent this.", files={"receipt.png": puppet.PNG})
    await say("operator", "It happens when three people split a bill.")
    asked = await say("lead", "can you fix this @pinard?")
    root = await lead.progress(thread, "✓ Reproduce it\n→ Mend split")
    first = session_of(root)
    assert ALERT in root and site.view.current(Session, first).sandboxed
    [prompt] = site.prompts
    assert "Sentry (a bot):" in prompt and ALERT in prompt
    assert "viewer:\n  A customer sent this." in prompt and "operator:\n  It happens when" in prompt
    assert "receipt.png" in str(puppet.entries(site.log, "session/prompt"))

    await say("operator", "@pinard btw is every bill wrong?")
    await lead.posted(thread, "only bills that do not divide evenly")

    await site.crash("bot")
    (site.shared / "go").touch()
    card = await lead.posted(thread, "passed: python3 -B check.py", "Approve and merge")
    await lead.receipt(asked, "done")
    assert lead.user in lead.pinged(card)
    await lead.click(card, "View diff")
    await lead.posted(thread, "+    share, left = divmod(cents, people)")
    await lead.click(card, "Approve and merge")
    await site.session(first, state="done")
    assert site.git("show", "main:bill.py") == FIXED.strip()
    await lead.until(lambda: "into main" in root and "Revert" in root.buttons)
    assert len(lead.posts(thread, "rounded every share down")) == 1

    await say("lead", "@pinard were refunds wrong too?")
    await lead.posted(thread, "they were never affected")
    assert ALERT in site.prompts[-1] and len(site.prompts) == 3
    ours = [post for post in fake.posts() if post.user == lead.bot]
    assert set(ours) <= set(fake.thread(thread.root))
    assert len(ours) == len({post.text for post in ours}) <= 8, ours
