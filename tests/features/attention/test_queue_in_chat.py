"""The queue, on the whole system."""

from tests.journeys.slack.talk import LEAD, told

OPERATOR = "U0OPERATOR"


async def at_home(slack, user, text):
    return await slack.until(lambda: user in slack.homes and text in slack.homes[user].text)


async def test_next_and_the_home_tab_go_by_what_is_unblocked_and_outlast_a_restart(start, site):
    slack = await start(digest={"at": "00:00"})
    await slack.until(lambda: slack.find("Digest of the last"))
    await slack.open_home(LEAD)
    await slack.open_home("U0STRANGER")
    await at_home(slack, LEAD, "Nothing needs you")
    await at_home(slack, "U0STRANGER", "does not know you")

    await site.spawn("Older\n!run echo hello")
    permission = await site.ask("permission")
    first = await site.spawn("Greet\n!commit a.txt hello")
    await site.spawn("Afterwards", after=(first,))
    approval = await site.ask("needs_approval")
    await at_home(slack, LEAD, "2 decisions for you")
    listed = (await site.pinard("next", "--all", "--json")).json
    assert [(each["id"], each["unblocks"]) for each in listed] == [(approval.id, 2), (permission.id, 1)]

    await slack.command(LEAD, "next")
    card = await told(slack, LEAD, "Unblocks 2 sessions: “Greet”, then “Afterwards”.")
    await slack.click(LEAD, card, "Approve and merge")
    card = await told(slack, LEAD, "echo hello")
    await slack.click(LEAD, card, "Snooze 1 hour")
    await told(slack, LEAD, "Nothing needs you. Still open: 1 ask snoozed.")
    await site.session(first, reason="merged")

    await site.crash("daemon", "bot")
    assert "Snoozed by lead" in (await site.view.get(type(permission), permission.id)).handling.note
    await site.pinard("snooze", permission.id, "1s")
    await at_home(slack, LEAD, "1 decision for you")
    await slack.until(lambda: slack.open_sockets)

    await slack.command(LEAD, f"assign {permission.id} viewer")
    await told(slack, LEAD, "viewer cannot decide that")
    await slack.command(LEAD, f"assign {permission.id} <@{LEAD}>")
    assert (await slack.until(lambda: slack.find("lead handed this to lead"))).pings == {f"@{LEAD}"}
    await slack.command(OPERATOR, "next")
    await told(slack, OPERATOR, "1 ask for someone else")

    await slack.command(LEAD, "digest")
    digest = await told(slack, LEAD, "Merged: 1")
    assert f"{first}: Greet" in digest
    assert "Waiting for a person: 1" in digest
    assert (await site.pinard("digest", "--json")).json["waiting"][0]["id"] == permission.id

    await slack.click_at_home(LEAD, "Allow")
    await at_home(slack, LEAD, "Allowed by lead")
    await at_home(slack, LEAD, "Nothing needs you")
    assert len([message for message in slack.messages() if "Digest of the last" in message]) == 1
    assert "echo hello" not in slack.homes["U0STRANGER"].text
