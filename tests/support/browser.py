"""The dashboard of a `site`, in the Chromium on PATH.

async def test_something(site, dashboard):
    await site.up()
    page = await dashboard.open("/asks")                    # starts it, and signs in as the local admin
    phone = await dashboard.open(person="ana", width=390)   # one of `people`, with a chat account
"""

import contextlib
import re
import shutil
import subprocess

import pytest

from pinard_core.bus.sign_in import Holder, local_link, personal_link
from pinard_core.model.roles import Speaker
from tests.support.site import PATIENCE, SPEAKER, eventually


@contextlib.asynccontextmanager
async def chromium():
    from playwright.async_api import async_playwright, expect

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is not on PATH. `scripts/test --long` installs it."
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        # Only loopback resolves, so the browser cannot call home.
        closed = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        browser = await playwright.chromium.launch(executable_path=program, args=["--disable-gpu", closed])
        try:
            yield browser
        finally:
            await browser.close()


class Dashboard:
    def __init__(self, site):
        self.site = site
        self.log = site.folder / "dashboard.log"
        self.process = self.browser = None
        self.url = ""
        # From every page: script errors and breaches of the content security policy; addresses asked for.
        self.errors, self.requests = [], []
        self._stack = contextlib.AsyncExitStack()

    async def start(self, port=0):
        """`pinard dashboard`, with no browser."""
        with self.log.open("w") as output:
            self.process = await self.site.start(
                "dashboard", "--port", port, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

        def printed():
            assert self.process.returncode is None, self.log.read_text()
            return re.search(r"(http://\S+)/sign-in\S+(?=\n)", self.log.read_text())

        found = await eventually(printed)
        self.url = found[1]

    async def link(self, person=None):
        if person is None:
            return await local_link(self.site.bus, SPEAKER.user)
        surface, user = next(iter(self.site.view.directory.people[person].accounts.items()))
        holder = Holder(name=person, account=Speaker(surface=surface, user=user))
        return await personal_link(self.site.bus, holder)

    async def blank(self, *, width=1280, height=800, dark=False):
        """A page in a browser profile of its own, not signed in."""
        self.browser = self.browser or await self._stack.enter_async_context(chromium())
        # Not the browser's `new_page`, whose profile can have no second tab.
        profile = await self.browser.new_context(
            viewport={"width": width, "height": height},
            color_scheme="dark" if dark else "light",
            base_url=self.url or None,
        )
        profile.set_default_timeout(PATIENCE * 1000)
        page = await profile.new_page()
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda said: "Content Security" in said.text and self.errors.append(said.text))
        page.on("request", lambda request: self.requests.append(request.url))
        return page

    async def open(self, path="/", *, person=None, **looks):
        if not self.process:
            await self.start()
        page = await self.blank(**looks)
        await page.goto(await self.link(person))
        await connected(page)
        if path != "/":
            await page.goto(path)
            await connected(page)
        return page

    async def close(self):
        await self._stack.aclose()
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()


async def connected(page):
    """Until then, clicks reach nobody."""
    await page.wait_for_function("window.did_handshake === true")


@pytest.fixture
async def dashboard(site):
    dashboard = Dashboard(site)
    yield dashboard
    await dashboard.close()
    # pytest shows it only if the test failed.
    if dashboard.log.exists():
        print(dashboard.log.read_text()[-4000:])
