"""`python -m benchmarks.dashboard`: with 200 sessions, how soon pages change and open, and memory."""

import asyncio
import os
import sys
import time
from collections.abc import Awaitable
from pathlib import Path
from typing import TypeVar

import psutil
from playwright.async_api import Page

from benchmarks.figures import Figure, report
from benchmarks.rig import MB, scratch_site, spare_is_warm
from pinard_core.model.commands import Kill
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural
from tests.support.browser import Dashboard
from tests.support.site import Site

T = TypeVar("T")
SESSIONS = 200
SAMPLES = 20
APART_SECONDS = 0.1
OPENINGS = 5
MESSAGES = 100
DIFF_LINES = 50_000
DIFF_FILES = 2500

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
# The time, in ms, once a frame with such an element has been drawn.
_DRAWN = """([selector, text]) =>
  [...document.querySelectorAll(selector)].some((element) => element.textContent.includes(text))
  && new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(Date.now()))))"""


async def timed(page: Page, selector: str, text: str, change: Awaitable[T]) -> tuple[T, float]:
    await asyncio.sleep(APART_SECONDS)
    await page.evaluate(_WATCH, [selector, text])
    began = time.time() * 1000
    result = await change
    return result, await asyncio.wait_for(page.evaluate("window.shown"), 30) - began


async def fill(site: Site) -> Session:
    """One session, which is returned, holds the only worker's slot, so the others stay queued."""
    await site.up(max_workers=1)
    id = await site.spawn("Talk")
    for number in range(1, MESSAGES + 1):
        await site.send(id, f"Message {number}.")
    await site.send(id, f"!wait {site.folder}/never")
    await site.prompted("!wait")
    working = await site.session(id, state="working")
    filler = Speaker(surface="cli", user="filler")
    for number in range(SESSIONS - 1):
        await site.spawn(f"Tidy up module {number} and add the tests that it lacks", speaker=filler)
    return working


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


def commit(site: Site, session: Session, files: int, lines: int) -> str:
    """A commit on the target that adds that many lines of Python, shared among that many files."""
    workspace = Path(session.workspace)
    site.git("reset", "-q", "--hard", session.target, cwd=workspace)
    for number in range(files):
        (file := workspace / f"package{number // 50:02}/module{number:04}.py").parent.mkdir(exist_ok=True)
        file.write_text("".join(f'total_{n} = price("item {number}", {n})\n' for n in range(lines // files)))
    site.git("add", "-A", cwd=workspace)
    site.git("commit", "-qm", "Add prices", cwd=workspace)
    return site.git("rev-parse", "HEAD", cwd=workspace)


async def opening(page: Page, name: str, address: str, selector: str, text: str) -> Figure:
    samples = []
    for _ in range(OPENINGS):
        await page.goto("about:blank")
        await asyncio.sleep(APART_SECONDS)
        began = time.time() * 1000
        await page.goto(address, wait_until="commit")
        drawn = await page.wait_for_function(_DRAWN, arg=[selector, text])
        samples.append(await drawn.json_value() - began)
    return Figure(name, "ms", samples, 1000)


async def openings(site: Site, page: Page, session: Session) -> list[Figure]:
    address, last = f"/sessions/{session.id}", f"echo: Message {MESSAGES}."
    figures = [await opening(page, f"Open a session of {MESSAGES} turns", address, ".history", last)]
    for files, lines in ((5, 200), (1, DIFF_LINES), (DIFF_FILES, DIFF_LINES)):
        name = f"Open a diff of {lines:,} lines in {plural(files, 'file')}"
        diff = f"{address}/diff?commit={commit(site, session, files, lines)}"
        figures.append(await opening(page, name, diff, ".diff-line.plus", "total_0"))
    return figures


async def measure() -> list[Figure]:
    async with scratch_site() as site:
        working = await fill(site)
        await spare_is_warm(site)
        dashboard = Dashboard(site)
        try:
            page = await dashboard.open()
            await page.locator("[data-session]").nth(SESSIONS - 1).wait_for(state="attached")
            figures = [*await changes(site, page), *await openings(site, page, working)]
            process = psutil.Process(dashboard.process.pid)
            resident = sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
            return [*figures, Figure("Memory: dashboard", "MB", [resident / MB], 150)]
        finally:
            await dashboard.close()


if __name__ == "__main__":
    load = os.getloadavg()[0]
    sys.exit(report(asyncio.run(measure()), load))
