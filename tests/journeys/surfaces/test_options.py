"""The command line's options, typed in Slack and filled in on Discord."""

from tests.journeys.surfaces.platforms import OnDiscord, OnSlack
from tests.journeys.surfaces.team import start


async def test_all_shows_every_decision_and_the_sessions_that_ended(site, slack, discord):
    await start(site, slack=slack, discord=discord)
    on_slack, on_discord = await OnSlack(slack).ready(), await OnDiscord(discord).ready()
    first, second = await site.spawn("One\n!run echo first"), await site.spawn("Two\n!run echo second")
    for session in (first, second):
        await site.session(session, state="needs_input")

    await on_slack.command("next —all")
    for command in ("echo first", "echo second"):
        await on_slack.told(command, "Snooze 1 hour")

    await site.pinard("kill", first)
    await discord.command(on_discord.user, "status", all=True)
    assert "Killed: One" in await on_discord.told("2 sessions")
    await discord.command(on_discord.user, "status", all=False)
    assert first not in await on_discord.told("1 session")
