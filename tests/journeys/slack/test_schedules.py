"""Schedules in Slack."""

from tests.journeys.slack.talk import told

ADMIN = "U0ADMIN"


async def test_an_admin_manages_a_schedule_and_a_viewer_sees_it(slack, site):
    add = "schedule add deps api “0 9 29 2 *” Update the dependencies —timezone Europe/Paris"
    await slack.command("U0LEAD", add)
    await told(slack, "U0LEAD", "you need the admin role")
    assert not (site.root / "schedules.yaml").exists()

    await slack.command(ADMIN, add)
    assert "02-29 09:00 +0100" in await told(slack, ADMIN, "Added deps")
    assert "Paused deps" in (await site.pinard("schedule", "pause", "deps")).out
    await slack.command("U0VIEWER", "schedules")
    assert "Paused · 0 9 29 2 * · Europe/Paris · api" in await told(slack, "U0VIEWER", "deps: Update")

    await slack.command(ADMIN, "schedule run deps")
    await slack.until(lambda: slack.find("started by admin"))
    await slack.until(lambda: slack.find("echo: Update the dependencies"))
    await slack.command(ADMIN, "schedule remove deps")
    await told(slack, ADMIN, "Removed deps")
    assert "deps" not in (site.root / "schedules.yaml").read_text()
