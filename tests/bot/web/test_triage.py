"""Deciding asks and finding sessions, in a real browser."""

import contextlib

import pytest
from playwright.async_api import expect

from pinard_core.features.attention.model import Snooze
from pinard_core.features.freeze.model import FreezeWork
from pinard_core.model.sessions import Session
from tests.support.browser import connected

pytestmark = pytest.mark.long


async def asking(site, title, command):
    id = await site.spawn(f"{title}\n!run {command}")
    return await site.ask("permission", lambda ask: ask.session == id)


def allow(within):
    return within.get_by_role("button", name="Allow", exact=True)


async def middle(button):
    await button.click(trial=True)
    box = await button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@contextlib.asynccontextmanager
async def in_one_instant(page):
    """Stops the page's stopwatch, so that a slow machine's taps are as quick as a finger's."""
    await page.evaluate("() => { const now = performance.now(); performance.now = () => now; }")
    yield
    await page.evaluate("delete performance.now")


async def test_a_click_decides_what_the_person_saw(site, dashboard):
    await site.up(people={"guest": {"role": "viewer", "slack": "U0GUEST"}}, max_workers=5)
    asks = [await asking(site, f"Task {n}", f"echo {n}") for n in range(5)]
    await a_viewer_sees_the_asks_and_no_buttons(dashboard, asks[0])
    page = await dashboard.open("/asks")
    await a_double_tap_decides_one_card_which_stays_in_place(page)
    await page.goto("/")
    await connected(page)
    await a_tile_that_slid_under_the_finger_takes_no_tap_and_says_so(site, page, asks[1:])
    await the_keyboard_need_not_wait_and_a_decided_tile_stays_in_place(site, page, asks[2:])
    await a_sessions_card_says_what_a_colleague_decided(site, page, asks[4])
    assert dashboard.errors == []


async def a_viewer_sees_the_asks_and_no_buttons(dashboard, ask):
    page = await dashboard.open(person="guest")
    for path in ("/", "/asks", f"/sessions/{ask.session}"):
        await page.goto(path)
        await expect(page.locator("#content pre").first).to_contain_text("echo 0")
        await expect(page.locator("form[data-action]")).to_have_count(0)
    await page.close()


async def a_double_tap_decides_one_card_which_stays_in_place(page):
    cards = page.locator(".asks .card")
    finger, below = await middle(allow(cards.first)), await cards.nth(1).bounding_box()
    await page.mouse.click(*finger)
    await expect(cards.first).to_contain_text("Allowed by tester (web).")
    await page.mouse.click(*finger)
    await expect(cards.first).to_contain_text("echo 0")
    assert await cards.nth(1).bounding_box() == below


async def a_tile_that_slid_under_the_finger_takes_no_tap_and_says_so(site, page, asks):
    first = page.locator("[data-lane=person] .tile").first
    await expect(first).to_contain_text("echo 1")
    finger = await middle(allow(first))
    await page.evaluate(
        "addEventListener('beforetoggle', (e) => { window.told = e.target.textContent }, true)"
    )
    async with in_one_instant(page):
        await site.command(Snooze, ask=asks[0].id, text="1h")
        await expect(first).to_contain_text("echo 2")
        await page.mouse.click(*finger)
        await expect(allow(first)).to_be_disabled()
        # The note fades, so a slow machine could miss it on the page.
        await page.wait_for_function("window.told?.includes('nothing was sent')")


async def the_keyboard_need_not_wait_and_a_decided_tile_stays_in_place(site, page, asks):
    tiles = page.locator("[data-lane=person] .tile")
    below = await tiles.nth(1).bounding_box()
    # Had the refused tap got through, this would come too late.
    await tiles.first.get_by_role("button", name="Deny").press("Enter")
    assert (await site.closed(asks[0])).decision.option == "deny"
    await expect(tiles.first).to_contain_text("Denied by tester (web).")
    await expect(tiles.first).to_contain_text("echo 2")
    await expect(tiles.first.locator("form")).to_have_count(0)
    await expect(page.locator("[data-lane=person] h2 .count")).to_have_text("3")
    assert await tiles.nth(1).bounding_box() == below
    await allow(tiles.nth(1)).click()
    assert (await site.closed(asks[1])).decision.option == "allow"


async def a_sessions_card_says_what_a_colleague_decided(site, page, ask):
    await page.get_by_role("link", name="Task 4").click()
    await expect(page.locator(".asks .card")).to_contain_text("echo 4")
    await site.decide(ask, "deny")
    await expect(page.locator(".asks .card")).to_contain_text("Denied by tester (cli).")
    await expect(allow(page)).to_have_count(0)


async def test_triage_on_a_phone(site, dashboard):
    await site.up()
    await site.spawn("Greet\n!commit hello.txt bonjour")
    merge = await site.ask("needs_approval")
    long = await asking(site, "Shout", f"echo {'loud ' * 100}enough")
    busy = await site.spawn(f"Migrate\nMind the invoices.\n!wait {site.folder}/never")
    await site.session(busy, state="working")
    page = await dashboard.open(width=390, height=600)
    await the_lanes_are_one_tap_apart(page, busy)
    await the_filter_finds_a_status_an_owner_and_any_word(page)
    await a_tile_shows_a_change_and_merges_it(page, merge)
    await a_cut_command_is_read_and_copied_in_the_full_view(page, long)
    await kill_asks_first(site, page, long.session)
    await a_frozen_session_is_not_working(site, page, busy)
    assert dashboard.errors == []


async def the_lanes_are_one_tap_apart(page, busy):
    lanes, tile = page.get_by_role("navigation", name="Lanes"), page.locator(f"[data-session={busy}]")
    await expect(tile).not_to_be_in_viewport()
    await lanes.get_by_role("link", name="Working").click()
    await expect(tile).to_be_in_viewport()
    await expect(lanes).to_be_in_viewport(ratio=1)
    assert await page.evaluate("document.documentElement.scrollWidth") <= 390


async def the_filter_finds_a_status_an_owner_and_any_word(page):
    found = {
        "invoices": ["Migrate"],
        "ready to merge": ["Greet"],
        "someone-else": [],
        "tester": ["Greet", "Shout", "Migrate"],
    }
    for words, titles in found.items():
        await page.get_by_label("Filter sessions").fill(words)
        await expect(page.locator(".tile > h3")).to_have_text(titles)


async def a_tile_shows_a_change_and_merges_it(page, ask):
    tile = page.locator(f"[data-session={ask.session}]")
    await expect(tile).to_contain_text("hello.txt")
    await tile.get_by_role("button", name="Approve and merge").click()
    await expect(tile).to_have_attribute("data-status", "merged")


async def a_cut_command_is_read_and_copied_in_the_full_view(page, ask):
    tile = page.locator(f"[data-session={ask.session}]")
    await expect(tile.locator("form")).to_have_count(0)
    await tile.get_by_role("link", name="Read it all").click()
    await expect(page.locator(".asks pre")).to_contain_text("enough")
    await connected(page)
    # As on plain HTTP from another machine.
    await page.evaluate("delete Navigator.prototype.clipboard")
    await page.locator(".asks").get_by_role("button", name="Copy").click()
    await page.get_by_label("Message").press("Control+v")
    await expect(page.get_by_label("Message")).to_have_value(ask.parts[0].text)


async def kill_asks_first(site, page, id):
    dialog = page.get_by_role("dialog", name="Kill?")
    await page.get_by_role("button", name="Kill").click()
    await expect(dialog).to_contain_text("Shout")
    await dialog.get_by_role("button", name="Cancel").press("Control+Enter")
    await dialog.get_by_role("button", name="Cancel").click()
    await expect(dialog).to_have_count(0)
    await page.get_by_role("button", name="Kill").click()
    await dialog.get_by_role("button", name="Kill").click(trial=True)
    assert not site.view.current(Session, id).ending
    await dialog.get_by_role("button", name="Kill").click()
    await site.session(id, state="terminated")


async def a_frozen_session_is_not_working(site, page, busy):
    await page.goto("/")
    await site.command(FreezeWork)
    await expect(page.locator(f"[data-lane=waiting] [data-session={busy}]")).to_be_attached()
    await expect(page.locator("[data-lane=working] .tile")).to_have_count(0)
