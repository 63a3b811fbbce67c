"""The Asks page, in a browser."""

import pytest

pytestmark = pytest.mark.long


async def test_the_page_keeps_the_order_as_sessions_come_and_asks_are_snoozed(site, dashboard):
    from playwright.async_api import expect

    await site.up()
    await site.spawn("!run echo older")
    older = await site.ask("permission")
    newer = await site.spawn("!run echo newer")
    page = await dashboard.open("/asks")
    cards = page.locator(".asks .card")
    await expect(cards).to_contain_text(["echo older", "echo newer"])

    await site.spawn("Afterwards", after=(newer,))
    await expect(cards).to_contain_text(["Unblocks 2 sessions", "echo older"])
    await cards.first.get_by_role("button", name="Snooze 1 hour").click()
    await expect(cards).to_contain_text(["echo older", "Snoozed by"])
    await page.get_by_role("button", name="End the snooze").click()
    await expect(cards).to_contain_text(["echo newer", "echo older"])

    await site.decide(older, "deny")
    await expect(cards).to_contain_text(["echo newer", "Denied by tester"])
    await cards.first.get_by_role("button", name="Deny").click()
    await expect(cards).to_contain_text(["echo newer", "echo older"])
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert dashboard.errors == []
