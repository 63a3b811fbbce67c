"""The Asks page, in a browser."""

import pytest

pytestmark = pytest.mark.long


async def test_the_page_keeps_the_order_as_sessions_come_and_asks_are_snoozed(site, dashboard):
    from playwright.async_api import expect

    await site.up()
    await site.spawn("!run echo older")
    await site.ask("permission")
    newer = await site.spawn("!run echo newer")
    page = await dashboard.open("/asks")
    cards = page.locator("main article.card")
    await expect(cards).to_contain_text(["echo older", "echo newer"])

    await site.spawn("Afterwards", after=(newer,))
    await expect(cards).to_contain_text(["Unblocks 2 sessions", "echo older"])
    await cards.first.get_by_role("button", name="Snooze 1 hour").click()
    await expect(cards).to_contain_text(["echo older", "Snoozed by"])
    await page.get_by_role("button", name="End the snooze").click()
    await expect(cards).to_contain_text(["echo newer", "echo older"])
    assert dashboard.errors == []
