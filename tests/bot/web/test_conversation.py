"""A session's conversation in a real browser: whole, attributed, and the same after a reload."""

import pytest
from playwright.async_api import expect

from pinard_core.features.sessions.model import Amend
from pinard_core.features.sessions.queued import Queued, QueuedQuery
from pinard_core.model.commands import LOCAL, Kill
from tests.support.browser import connected
from tests.support.site import SPEAKER

pytestmark = pytest.mark.long

TASK = "Fix the **login** redirect. " + "It loops for people who were signed out. " * 8
TOKEN = "ghp_" + "a1B2" * 9
LOG = "seq -f 'assertion %g failed' 1 60; false"


async def write(page, text, button="Send"):
    box = page.get_by_label("Message")
    await box.fill(text)
    await page.locator(".composer").get_by_role("button", name=button).click()
    await expect(box).to_have_value("")


def said(page, text, voice="person"):
    return page.locator(f".history [data-voice={voice}]", has_text=text)


async def messages_are_whole_and_their_own(page):
    await expect(said(page, "Fix the").locator(".prose strong")).to_have_text("login")

    await write(page, "word " * 220 + f"{TOKEN} <b>the end</b>")
    await expect(said(page, "word word")).to_contain_text("word " * 220 + "[redacted] <b>the end</b>")
    await expect(said(page, "word word").locator(".byline")).to_contain_text("lead")

    await write(page, TASK + "And only on Fridays.")
    await expect(said(page, "And only on Fridays.")).to_have_count(1)

    await write(page, "Which way?\nAnd why that one?", "BTW")
    await expect(said(page, "Which way?")).to_contain_text("And why that one?")
    await expect(said(page, "Which way?").locator(".byline")).to_contain_text("lead")


async def a_denial_says_what_and_who(page):
    await write(page, "!run rm -r build")
    await page.get_by_role("button", name="Deny", exact=True).click()
    await expect(said(page, "Denied by lead (web).", "note")).to_contain_text("rm -r build")
    await expect(said(page, "denied", "agent")).to_be_visible()


async def a_reload_keeps_the_turn_and_the_queue(site, page, id):
    await write(page, f"!say Looking at the **router**\n!wait {site.folder}/never")
    await expect(page.locator(".live")).to_contain_text("Looking at the router")
    await write(page, "Mind the cookie too")
    await site.send(id, "From a colleague")
    queued = page.locator("[data-queued]")
    for _ in ("as it happens", "after a reload"):
        await expect(page.locator(".live .prose strong")).to_have_text("router")
        await expect(queued).to_contain_text(["Mind the cookie too", "From a colleague"])
        await expect(queued.first).to_contain_text("Queued")
        await page.reload()
        await connected(page)

    await site.send(id, "Sent in error")
    await expect(queued).to_have_count(3)
    waiting = await site.bus.query(LOCAL, QueuedQuery(speaker=SPEAKER, session=id), Queued)
    await site.command(Amend, session=id, message=waiting.messages[-1].id, text=None)
    await expect(queued).to_have_count(2)

    await page.get_by_role("button", name="Interrupt").click()
    await expect(said(page, "Interrupted by lead.", "note")).to_be_visible()
    await expect(said(page, "echo: From a colleague", "agent")).to_be_visible()
    await expect(queued).to_have_count(0)
    await expect(page.locator(".live")).to_be_empty()


async def a_failures_log_is_whole(page):
    await write(page, "!commit hello.txt bonjour")
    feedback = said(page, "The pipeline failed", "pinard")
    await expect(feedback).to_contain_text("assertion 1 failed")
    await expect(feedback).to_contain_text("assertion 60 failed")


async def a_message_to_a_killed_session_waits(site, page, id):
    await site.command(Kill, session=id)
    await site.session(id, ended=True)
    await expect(said(page, "Killed by", "note")).to_be_visible()
    await write(page, "One more thing")
    await expect(page.locator("[data-queued]")).to_contain_text(["One more thing"])


async def test_the_conversation_holds_all_that_was_said_and_decided(site, dashboard):
    await site.up(vigne={"tests": {"command": LOG}}, people={"lead": {"role": "admin", "slack": "U0LEAD"}})
    id = await site.spawn(TASK)
    page = await dashboard.open(f"/sessions/{id}", person="lead")

    await messages_are_whole_and_their_own(page)
    await a_denial_says_what_and_who(page)
    await a_reload_keeps_the_turn_and_the_queue(site, page, id)
    await a_failures_log_is_whole(page)
    await a_message_to_a_killed_session_waits(site, page, id)

    await page.goto(f"/sessions/{id}/timeline")
    await expect(page.locator(".history")).to_contain_text("Denied by lead (web).")
    await expect(page.locator(".history")).to_contain_text("Interrupted by lead.")
    assert dashboard.errors == []
