"""`python -m benchmarks.dashboard`: with 200 sessions, from a change to the page, and memory."""

import asyncio
import os
import sys
import time
from collections.abc import Awaitable
from typing import TypeVar

import psutil
from playwright.async_api import Page

from benchmarks.figures import Figure, report
from benchmarks.rig import MB, scratch_site, spare_is_warm
from pinard_core.model.commands import Kill
from pinard_core.model.roles import Speaker
from tests.support.browser import Dashboard
from tests.support.site import Site

T = TypeVar("T")
SESSIONS = 200
SAMPLES = 20
APART_SECONDS = 0.1

# It leaves a promise of the time, in ms, at which the frame that first has such a tile has been drawn.
_WATCH = """([selector, text]) => {
  window.shown = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (![...document.querySelectorAll(selector)].some((tile) => tile.textContent.includes(text))) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
    });
    observer.observe(document.body, {subtree: true, childList: true, attributes: true, characterData: true});
  });
}"""


async def timed(page: Page, selector: str, text: str, change: Awaitable[T]) -> tuple[T, float]:
    await asyncio.sleep(APART_SECONDS)
    await page.evaluate(_WATCH, [selector, text])
    began = time.time() * 1000
    result = await change
    return result, await asyncio.wait_for(page.evaluate("window.shown"), 30) - began


async def fill(site: Site) -> None:
    """One session holds the only worker's slot, so the others stay queued."""
    await site.up(max_workers=1)
    await site.session(await site.spawn(f"!wait {site.folder}/never"), state="working")
    filler = Speaker(surface="cli", user="filler")
    for number in range(SESSIONS - 1):
        await site.spawn(f"Tidy up module {number} and add the tests that it lacks", speaker=filler)


async def changes(site: Site, page: Page) -> list[Figure]:
    spawns, kills = [], []
    for number in range(SAMPLES):
        task = f"Sample {number} of the benchmark"
        id, delay = await timed(page, "[data-session]", task, site.spawn(task))
        spawns.append(delay)
        moved = f'[data-lane="done"] [data-session="{id}"]'
        kills.append((await timed(page, moved, task, site.command(Kill, session=id)))[1])
    return [
        Figure("Spawn to its tile on the board", "ms", spawns, 200),
        Figure("Kill to its tile under Done", "ms", kills, 200),
    ]


async def measure() -> list[Figure]:
    async with scratch_site() as site:
        await fill(site)
        await spare_is_warm(site)
        dashboard = Dashboard(site)
        try:
            page = await dashboard.open()
            await page.locator("[data-session]").nth(SESSIONS - 1).wait_for(state="attached")
            figures = await changes(site, page)
            process = psutil.Process(dashboard.process.pid)
            resident = sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
            return [*figures, Figure("Memory: dashboard", "MB", [resident / MB], 150)]
        finally:
            await dashboard.close()


if __name__ == "__main__":
    load = os.getloadavg()[0]
    sys.exit(report(asyncio.run(measure()), load))
