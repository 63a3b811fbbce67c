"""What becomes of typed text, in Chromium."""

import pytest
from playwright.async_api import expect

from pinard_core.model.limits import COMMANDS_A_MINUTE
from tests.support.browser import connected
from tests.support.site import eventually

pytestmark = pytest.mark.long

_FLOOD = """(box, times) => {
    while (times--) {
        box.value = "stop";
        box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    }
}"""


async def test_a_terminals_line_is_kept_until_it_is_accepted_or_its_person_signs_out(site, dashboard):
    await site.up()
    path = f"/sessions/{await site.spawn('the task')}/terminal"
    page = await dashboard.open(path)
    prompt = page.get_by_label("Type into the terminal")

    dashboard.process.kill()
    await dashboard.process.wait()
    await prompt.fill("typed while down")
    await prompt.press("Enter")
    async with page.expect_navigation():
        await dashboard.start(int(dashboard.url.rpartition(":")[2]))
    await connected(page)
    await expect(prompt).to_have_value("typed while down")

    await prompt.press("Enter")
    await site.prompted("typed while down")
    await page.wait_for_function("!Object.values(sessionStorage).includes('typed while down')")

    await prompt.evaluate(_FLOOD, COMMANDS_A_MINUTE - 1)
    await eventually(lambda: sum(e["action"] == "interrupt" for e in site.audit()) == COMMANDS_A_MINUTE - 1)
    await prompt.fill("one too many")
    await prompt.press("Enter")
    await expect(prompt).to_have_value("one too many")

    await page.get_by_role("button", name="Sign out").click()
    await page.get_by_role("heading", name="Sign in").wait_for()
    assert "one too many" not in await page.evaluate("Object.values(sessionStorage)")
    assert not any("one too many" in text for text in site.prompts)
    assert not dashboard.errors
