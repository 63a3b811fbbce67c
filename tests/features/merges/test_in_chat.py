"""Merging from Slack, on the whole system, with the daemon killed on the way."""

import pytest

from tests.journeys.slack.talk import LEAD, spawn, told
from tests.support.site import until_exists
from tests.support.slack import PEOPLE

pytestmark = pytest.mark.long

KEY = "AKIA" + "Q7" * 8


async def test_a_flagged_change_takes_two_people_and_shows_what_is_new(start, site):
    people = PEOPLE | {"second": {"role": "approver", "slack": "U0SECOND"}}
    rules = {"paths": {"*.txt": {"count": 2, "not_spawner": True}}}
    slack = await start(people=people, vigne={"approvals": rules})
    await spawn(slack, f"Pin it\n!commit requirements.txt {KEY}")
    card = await slack.until(lambda: slack.find("Likely secret: requirements.txt:1"))
    assert "Dependencies" in card
    assert KEY not in card
    assert "@U0SECOND" in card.pings
    await slack.click("U0SECOND", card, "Approve and merge")
    await slack.until(lambda: slack.find("So far: second"))

    id = (await site.ask("needs_approval")).session
    await site.send(id, "!commit notes.md fresh words")
    card = await slack.until(lambda: slack.find("Since the last look", button="Approve and merge"))
    assert "+fresh words" in card
    assert "So far" not in card
    await slack.click(LEAD, card, "Approve and merge")
    await told(slack, LEAD, "You spawned this session")
    await slack.click("U0ADMIN", card, "Approve and merge")
    await slack.until(lambda: slack.find("So far: admin"))

    await site.crash("daemon")
    await slack.click("U0ADMIN", card, "Approve and merge")
    await told(slack, "U0ADMIN", "already approved")
    mark = (await site.pinard("merges", "--json")).json["mark"]
    assert "listed under `people`" in (await site.pinard("merges", mark, status=1)).err
    await slack.click("U0SECOND", card, "Approve and merge")
    await site.session(id, state="done")
    assert "Approved by admin and second" in site.git("log", "-1", "main")


async def test_each_thread_has_its_own_card_and_a_run_takes_in_only_what_its_listing_showed(start, site):
    gate = site.folder / "gate"
    gate.touch()
    tests = {"command": until_exists(gate)}
    slack = await start(vigne={"tests": tests, "reactions": {"merge_conflict": "notify"}})

    async def green(order):
        id = await site.spawn(f"Change {order}\n!commit {order}")
        await site.ask("needs_approval", lambda ask: ask.session == id)
        return id

    def cards():
        return [message for message in slack.posts() if "Ready to merge into" in message]

    first, _, _, left = [await green(o) for o in ("a.md one", "go.mod b", "a.md two", "c.md c")]
    await slack.until(lambda: len(cards()) == 4)
    assert len({card.thread_ts for card in cards()}) == 4
    assert all(
        "a.md one" not in card and card.buttons[:2] == ["Approve and merge", "View diff"]
        for card in cards()[1:]
    )
    await slack.command(LEAD, "merges")
    listing = await told(slack, LEAD, "4 merge requests ready")
    assert "api: ⚠ Dependencies · Change go.mod b" in listing
    assert all(f"{name}  +1 -0" in listing for name in ("a.md", "go.mod", "c.md"))
    late = await green("d.md d")

    gate.unlink()
    await slack.click(LEAD, listing, "Approve and merge all 4")
    await site.session(first, state="done")
    await site.crash("daemon")
    gate.touch()
    notice = await slack.until(lambda: slack.find("stopped at “Change a.md two”: it conflicts with main"))
    assert (
        "Merged: “Change a.md one”, “Change go.mod b”. Left, to be approved again: “Change c.md c”." in notice
    )
    assert site.git("ls-tree", "--name-only", "main").split() == ["README.md", "a.md", "go.mod"]

    await site.ask("needs_approval", lambda ask: ask.session == left)
    # The listing comes from the bot's view, which may be behind the command line's.
    await slack.until(lambda: slack.find("The last try did not merge", button="Approve and merge"))
    await slack.command(LEAD, "merges")
    await slack.click(LEAD, await told(slack, LEAD, "2 merge requests ready"), "Approve and merge all 2")
    for id in (left, late):
        await site.session(id, state="done")
    assert {"c.md", "d.md"} < set(site.git("ls-tree", "--name-only", "main").split())
