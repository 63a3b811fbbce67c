"""The dashboard in a real browser, on the whole system."""

import asyncio

import pytest
from playwright.async_api import expect

from pinard_core.bus.credentials import DAEMON, connect
from pinard_core.model.events import Answer, TurnEnded, TurnStarted
from tests.journeys.slack.conftest import slack  # noqa: F401
from tests.support.browser import connected

pytestmark = pytest.mark.long

MARKUP = "</title><img src=//elsewhere.invalid/a onerror=alert(1)>"


async def follow(page, name):
    async with page.expect_navigation():
        await page.get_by_role("link", name=name).first.click()
    await connected(page)


async def test_from_signing_in_to_typing_in_the_terminal(site, slack, dashboard):  # noqa: F811
    board = await dashboard.open(person="lead")
    await expect(board.get_by_text("No sessions yet")).to_be_visible()
    page, complaints = await dashboard.open(person="lead"), []
    for each in (board, page):
        each.on("console", lambda said: said.type == "error" and complaints.append(said.text))

    await follow(page, "New session")
    task = f"Greet {MARKUP}\n!run echo $((6 * 7))th\n!commit hello.txt bonjour"
    await page.get_by_label("Task").fill(task)
    await page.get_by_label("Workstream").fill("two words")
    await page.keyboard.press("Control+Enter")
    await expect(page.locator(".answers")).to_contain_text("one word")
    await expect(page.get_by_label("Task")).to_have_value(task)
    await page.get_by_label("Workstream").fill("")
    await page.get_by_role("button", name="Start").click()
    await page.wait_for_url("**/sessions/*")
    await expect(page.locator("h1")).to_have_text(f"Greet {MARKUP}")
    await expect(page).to_have_title(f"Greet {MARKUP} · Pinard")

    ask = await site.ask("permission")
    await expect(board.locator("[data-lane=person] .tile")).to_contain_text(ask.title)
    await slack.until(lambda: [m for m in slack.posts() if f"ask {ask.id}" in m])
    await page.get_by_role("button", name="Allow", exact=True).click()
    await slack.until(lambda: [m for m in slack.posts() if "Allowed by lead (web)" in m])
    await expect(page.locator("[data-voice=agent]")).to_contain_text("42th")
    await expect(page.locator(".history")).to_contain_text("Allowed by lead (web).")

    await page.get_by_label("Message").fill("which way?")
    await page.get_by_role("button", name="BTW").click()
    await expect(page.get_by_role("button", name="Pass on as an instruction")).to_be_visible()
    await expect(page.get_by_label("Message")).to_have_value("")

    await page.get_by_label("Message").fill(f"!wait {site.folder}/never")
    await page.get_by_role("button", name="Send").click()
    await expect(page.locator(".about .badge")).to_have_text("Working")
    await page.locator(".composer").get_by_role("button", name="Interrupt").click()
    await expect(page.locator(".history")).to_contain_text("Interrupted by lead.")

    await follow(page, "Diff")
    await expect(page.locator(".diff")).to_contain_text("+bonjour")
    await follow(page, "Terminal")
    await page.get_by_label("Type into the terminal").fill("from the browser")
    await page.keyboard.press("Enter")
    await expect(page.locator(".xterm-rows")).to_contain_text("echo: from the browser")

    await page.get_by_role("button", name="Kill").click()
    await page.get_by_role("dialog").get_by_role("button", name="Kill").click()
    await expect(board.locator("[data-lane=done] .tile")).to_have_attribute("data-status", "killed")
    await board.get_by_label("Filter sessions").fill("farewell")
    await expect(board.locator(".tile")).to_have_count(0)

    assert complaints == dashboard.errors == []
    assert [url for url in dashboard.requests if not url.startswith((dashboard.url, "data:"))] == []


async def the_title_and_status_stay_in_view(page):
    await page.evaluate("scrollTo(0, 5000)")
    await page.wait_for_function("scrollY > 2000")
    await expect(page.locator("h1")).to_be_in_viewport(ratio=1)
    await expect(page.locator(".about .badge")).to_be_in_viewport(ratio=1)


async def no_control_is_offered(page, session):
    for tab, shown in (("terminal", ".pane-status.on"), ("conversation", "[data-voice=agent]")):
        await page.goto(f"/sessions/{session.id}/{tab}")
        await page.locator(shown).first.wait_for()
        await expect(page.locator("#content form, .pane-prompt")).to_have_count(0)


async def two_thousand_messages_open_at_their_end(site, page, session):
    async with connect(site.vignoble, DAEMON) as bus:
        for number in range(1000):
            said = TurnStarted(message=f"m{number}", sender="lead", excerpt=f"Question {number}?")
            turn = said, Answer(text=f"Answer {number}."), TurnEnded()
            await asyncio.gather(*(bus.emit(session.address, event) for event in turn))
    await page.reload()
    await expect(page.get_by_text("Answer 999.")).to_be_in_viewport()
    await expect(page.locator(".message").first).to_contain_text("Question 950?")
    await follow(page, "Earlier")
    await expect(page.locator(".message").last).to_contain_text("Answer 949.")
    await expect(page.locator(".message").first).to_contain_text("Question 900?")


async def test_a_viewer_reads_a_long_conversation_in_parts_and_is_refused_as_in_chat(site, dashboard):
    await site.up(people={"guest": {"role": "viewer", "slack": "U0GUEST"}})
    counting = await site.spawn("Count\n!do seq -f 'line %g.' 0 49999")
    session = await site.session(counting, state="idle")

    page = await dashboard.open(f"/sessions/{session.id}", person="guest", width=390)
    history = page.locator(".history")
    await expect(history).to_contain_text("line 49999.")
    latest = (await history.inner_text()).count("line ")
    assert latest < 3000
    assert await page.evaluate("document.documentElement.scrollWidth") <= 390
    await follow(page, "Earlier")
    await expect(history).to_contain_text(f"line {49999 - latest}.")
    await expect(history).not_to_contain_text(f"line {50000 - latest}.")

    await the_title_and_status_stay_in_view(page)
    await no_control_is_offered(page, session)
    await two_thousand_messages_open_at_their_end(site, page, session)

    await page.keyboard.press(":")
    await page.get_by_role("textbox", name="Command").fill(f"kill {session.id}")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("log")).to_contain_text("you need the operator role")
    assert dashboard.errors == []
