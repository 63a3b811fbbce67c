"""The dashboard's frame, sign-in, forms and lists, in a real browser."""

import contextlib
import os
import signal

import aiohttp
import pytest
import yaml
from aiohttp import web
from playwright.async_api import expect

from pinard_core.features.freeze.model import Freeze, FreezeWork
from pinard_core.features.schedules.model import ScheduleState
from pinard_core.model.notifications import Alert
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Session
from tests.features.webhooks.sending import free_port
from tests.support.browser import connected
from tests.support.site import eventually

pytestmark = pytest.mark.long

PEOPLE = {"guest": {"role": "viewer", "slack": "U0GUEST"}}
TASK = "Rename the billing module"


async def go(page, path):
    await page.goto(path)
    await connected(page)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@contextlib.asynccontextmanager
async def decoy(link):
    """A server on another port, as an agent's test server is. It yields its port and the cookies it got."""
    cookies = []

    async def index(request):
        cookies.append(request.headers.get("cookie", ""))
        return web.Response(text=f'<a href="{link}">Open</a>', content_type="text/html")

    app = web.Application()
    app.router.add_get("/", index)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield runner.addresses[0][1], cookies
    finally:
        await runner.cleanup()


async def another_port_gets_nothing_with_the_cookie(dashboard, page):
    async with decoy(f"{dashboard.url}/") as (port, cookies):
        await page.goto(f"http://127.0.0.1:{port}/")
        assert await page.evaluate("localStorage.length") == 0
        # From another site, as a link in chat is.
        await page.goto(f"http://localhost:{port}/")
        await page.get_by_role("link").click()
        await expect(page.get_by_text(TASK).first).to_be_visible()
    name, _, value = cookies[0].partition("=")
    assert name == "pinard-test"

    thief = await dashboard.blank()
    await thief.context.add_cookies([{"name": name, "value": value, "url": dashboard.url}])
    await thief.goto("/")
    await expect(thief.get_by_role("heading", name="Sign in")).to_be_visible()
    headers = {"cookie": cookies[0], "origin": dashboard.url, "accept": "text/html"}
    async with aiohttp.ClientSession(dashboard.url, headers=headers) as http:
        async with http.get("/") as answer:
            assert TASK not in await answer.text()
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await http.ws_connect("/_nicegui_ws/socket.io/?EIO=4&transport=websocket")
    await thief.close()


async def a_new_tab_is_signed_in_until_another_signs_out(page):
    tab = await page.context.new_page()
    await go(tab, "/plans/")
    await button(tab, "Sign out").click()
    for each in (tab, page):
        await expect(each.get_by_role("heading", name="Sign in")).to_be_visible()


async def a_reload_keeps_the_spawn_form(page):
    await go(page, "/spawn")
    await page.get_by_label("Project").select_option("web")
    await page.get_by_label("Agent", exact=True).select_option("puppet")
    await page.get_by_label("Task").fill("Half a thought")
    await expect(page.locator("#models option")).to_have_attribute("value", "large")
    await page.reload()
    for label, value in (("Project", "web"), ("Agent", "puppet"), ("Task", "Half a thought")):
        await expect(page.get_by_label(label)).to_have_value(value)


async def a_freeze_has_a_banner_that_only_operators_can_thaw(site, page, viewer):
    await site.command(FreezeWork)
    await go(page, "/plans")
    for each in (page, viewer):
        await expect(each.locator(".banner")).to_contain_text("All work is frozen")
    await expect(button(viewer, "Thaw")).to_have_count(0)
    await button(page, "Thaw").click()
    await expect(viewer.locator(".banner")).to_have_count(0)
    await eventually(lambda: not site.view.live(Freeze))


async def a_schedule_shows_its_failure_and_runs_once_for_two_clicks(site, page):
    await go(page, "/schedules")
    card = page.locator("[data-schedule=deps]")
    await expect(card).to_contain_text("At 09:00 on February 29")
    await button(card, "Run now").click()
    await expect(card.locator(".runs")).to_contain_text("Running")
    await expect(card.locator("[aria-busy]")).to_have_count(0)
    await button(card, "Run now").click()
    await expect(page.locator(".toast")).to_contain_text("no other is started")
    (site.folder / "go").touch()
    await expect(card.locator(".line .badge")).to_have_text("Last run failed")
    await expect(card.locator(".runs a")).to_have_text("Update the dependencies")
    [run] = [session for session in site.view.live(Session).values() if session.schedule]
    assert run.id not in await card.inner_text()
    assert len(site.view.current(ScheduleState, "deps").runs) == 1


async def a_viewer_sees_who_they_are_and_no_button_that_refuses(viewer):
    await go(viewer, "/schedules")
    await expect(viewer.locator(".who")).to_have_text("guest viewer")
    await expect(viewer.locator("[data-schedule=deps]")).to_be_visible()
    await expect(viewer.locator("main.page button")).to_have_count(0)
    await expect(viewer.get_by_role("link", name="New session")).to_have_count(0)
    assert await viewer.evaluate("document.documentElement.scrollWidth") <= 390


async def each_person_reads_their_own_notifications(site, page, viewer, session):
    for number in range(2):
        news = {"event": "turn_failed", "priority": "warning", "title": f"News of {session}"}
        await site.bus.list_alert(Alert(id=str(number), at=utc_now(), session=session, **news))
    for each in (page, viewer):
        await go(each, "/notifications")
    await expect(page.locator(".notice h3").first).to_have_text(f"News of “{TASK}”")
    await button(page, "Mark as read").first.click()
    await expect(page.locator("[data-unread]")).to_have_count(1)
    await button(page, "Mark all as read").click()
    await expect(page.locator("[data-unread]")).to_have_count(0)
    await page.reload()
    await expect(page.locator(".notice:not([data-unread])")).to_have_count(2)
    await expect(viewer.locator("[href='/notifications'] .count")).to_have_text("2")


async def keys_are_listed_and_a_wrong_address_is_named(page):
    await page.keyboard.press("?")
    await expect(page.get_by_role("dialog")).to_contain_text("Schedules")
    assert (await page.goto("/nowhere")).status == 404
    await page.get_by_role("link", name="Back to the board").click()
    await connected(page)


async def test_the_frame_the_forms_and_the_lists(site, dashboard):
    prompt = f"Update the dependencies\n!wait {site.folder}/go\n!error no credit"
    schedule = {"project": "api", "cron": "0 9 29 2 *", "timezone": "UTC", "prompt": prompt}
    (site.root / "schedules.yaml").write_text(yaml.safe_dump({"schedules": {"deps": schedule}}))
    site.config["vignes"]["web"] = site.config["vignes"]["api"] | {"agent": "puppet", "model": "large"}
    await site.up(people=PEOPLE)
    session = await site.spawn(TASK)
    page = await dashboard.open()
    viewer = await dashboard.open(person="guest", width=390)
    # A link from chat signs in with a POST, which a reload must not repeat.
    await viewer.reload()
    await connected(viewer)

    await a_reload_keeps_the_spawn_form(page)
    await a_freeze_has_a_banner_that_only_operators_can_thaw(site, page, viewer)
    await a_schedule_shows_its_failure_and_runs_once_for_two_clicks(site, page)
    await a_viewer_sees_who_they_are_and_no_button_that_refuses(viewer)
    await each_person_reads_their_own_notifications(site, page, viewer, session)
    await keys_are_listed_and_a_wrong_address_is_named(page)
    await another_port_gets_nothing_with_the_cookie(dashboard, page)
    await a_new_tab_is_signed_in_until_another_signs_out(page)
    assert dashboard.errors == []
    assert "Traceback" not in dashboard.log.read_text()


@contextlib.contextmanager
def down(site, component):
    """The component is dead while inside: the supervisor is paused, so it starts no other."""
    site.supervisor.send_signal(signal.SIGSTOP)
    try:
        os.kill(site.pid(component), signal.SIGKILL)
        yield
    finally:
        site.supervisor.send_signal(signal.SIGCONT)


async def start_is_answered(page, banner, answer):
    """Click Start during an outage. The answer covers no control, and the task stays in its box."""
    dock = page.locator(".dock")
    await expect(dock).to_contain_text(banner)
    await button(page, "Start").click()
    await expect(dock).to_contain_text(answer)
    await expect(page.get_by_label("Task")).to_have_value(TASK)
    await page.wait_for_function(
        """() => document.querySelector("form .primary").getBoundingClientRect().bottom
            <= document.querySelector(".dock").getBoundingClientRect().top"""
    )


async def test_a_click_while_pinard_is_down_says_so_and_keeps_the_text(site, dashboard):
    await site.up()
    await dashboard.start(port := free_port())
    page = await dashboard.open("/spawn", width=390, height=600)
    await page.get_by_label("Task").fill(TASK)

    dashboard.process.kill()
    await dashboard.process.wait()
    await start_is_answered(page, "connection to Pinard is lost", "That was not sent")
    async with page.expect_event("load"):
        await dashboard.start(port)
    await connected(page)

    with down(site, "bus"):
        await start_is_answered(page, "bus is down", "That was not sent")
    await expect(page.locator(".outage")).to_be_empty()

    with down(site, "daemon"):
        for _ in range(2):
            await start_is_answered(page, "daemon is down", "That is saved")
            await expect(page.locator("[aria-busy]")).to_have_count(0)
    await page.wait_for_url("**/sessions/*")
    # Commands run in their order, so a second spawn would have come before this one.
    last = await site.session(await site.spawn("The last"))
    await eventually(lambda: last.id in site.view.live(Session))
    assert sorted(session.task for session in site.view.live(Session).values()) == [TASK, "The last"]
    assert dashboard.errors == []
