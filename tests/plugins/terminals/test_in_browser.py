"""The terminal and the diff, in Chromium."""

from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support.site import eventually

pytestmark = pytest.mark.long

PEOPLE = {
    "ana": {"role": "operator", "slack": "U00000ANA"},
    "guest": {"role": "viewer", "slack": "U000GUEST"},
}


async def the_server_refuses_a_line_from_one_who_is_now_a_viewer(site, page):
    # Or the change of role would reload the page, and take its prompt away.
    await page.evaluate("""() => {
        const [run] = socket.listeners("run_javascript");
        const unlessReload = (m) => m.code === "location.reload()" ? (window.told = true) : run(m);
        socket.off("run_javascript").on("run_javascript", unlessReload);
    }""")
    site.configure(people=PEOPLE | {"ana": PEOPLE["ana"] | {"role": "viewer"}})
    await page.wait_for_function("window.told")
    await page.get_by_label("Type into the terminal").fill("from a viewer")
    await page.keyboard.press("Enter")
    await expect(page.locator(".xterm-rows")).to_contain_text("Not sent:")
    await eventually(lambda: any((e["who"], e["refused"]) == ("ana", True) for e in site.audit()))
    assert not any("from a viewer" in text for text in site.prompts)


async def test_an_operator_types_and_a_viewer_reads_a_large_diff(site, dashboard, tmp_path):
    await site.up(people=PEOPLE, park_seconds=2, terminal="web", notifiers={"dashboard": {}})
    await dashboard.start()
    id = await site.spawn("the task")
    workspace = Path((await site.session(id, reason="parked")).workspace)

    page = await dashboard.open(f"/sessions/{id}/terminal", person="ana")
    await expect(page.locator(".pane-status")).to_contain_text("parked")
    await page.locator(".pane-screen").click()
    await page.keyboard.type(line := "C-b $(id) <b>é")
    await page.keyboard.press("Enter")
    await expect(page.locator(".xterm-rows")).to_contain_text(f"echo: {line}")
    await expect(page.locator(".xterm-rows")).to_contain_text(f"ana> {line}")
    await eventually(lambda: any((e["who"], e["detail"]) == ("ana", line) for e in site.audit()))
    await page.screenshot(path=tmp_path / "terminal.png")
    await the_server_refuses_a_line_from_one_who_is_now_a_viewer(site, page)
    await page.close()

    page = await dashboard.open(f"/sessions/{id}/terminal", person="guest", width=390, dark=True)
    await expect(page.locator(".pane-status")).to_be_visible()
    await expect(page.get_by_label("Type into the terminal")).to_have_count(0)
    await page.screenshot(path=tmp_path / "terminal-phone.png")

    (workspace / "README.md").write_text("# <img src=x onerror=alert(1)> and a line too long for a phone\n")
    (workspace / "big.txt").write_text("".join(f"line {n}\n" for n in range(50_000)))
    await page.goto(f"/sessions/{id}/diff")
    await expect(page.locator(".diff-line.plus")).to_contain_text("<img src=x")
    await page.locator("summary", has_text="big.txt").click()
    await page.get_by_text("Show more lines (49,001 left)").click()
    await expect(page.get_by_text("Show more lines (48,001 left)")).to_be_visible()
    assert await page.locator(".diff-line").count() == 2003
    assert await page.evaluate("document.documentElement.scrollWidth") <= 390
    await page.evaluate("scrollTo(0, 0)")
    await page.screenshot(path=tmp_path / "diff-phone.png")

    site.env["BROWSER"] = f"sh -c 'echo $0 > {tmp_path}/opened'"
    await site.pinard("open", id[-6:])
    await page.goto((tmp_path / "opened").read_text().strip(), wait_until="commit")
    await expect(page.locator(".pane-status")).to_contain_text("parked")
    await expect(page.get_by_label("Type into the terminal")).to_be_enabled()
    assert ("turn_finished", id) in [(alert.event, alert.session) async for alert, _ in site.bus.alerts()]
    assert not dashboard.errors
