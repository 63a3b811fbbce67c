"""`python -m benchmarks.dashboard`: with 200 sessions, how soon pages change and open, and memory."""

import asyncio
import os
import sys
import time
from collections.abc import Awaitable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil
from playwright.async_api import Page

from benchmarks.figures import Figure, arguments, report
from benchmarks.rig import MB, scratch_site, spare_is_warm
from pinard_core.model.commands import Kill
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Session
from pinard_core.model.text import plural
from tests.support.browser import Dashboard
from tests.support.site import Site

T = TypeVar("T")
APART_SECONDS = 0.1


@dataclass(frozen=True)
class Size:
    sessions: int = 200
    samples: int = 20
    openings: int = 5
    messages: int = 100
    diff_lines: int = 50_000
    diff_files: int = 2500


FULL, BRIEF = Size(), Size(sessions=3, samples=1, openings=1, messages=2, diff_lines=20, diff_files=2)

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


async def fill(site: Site, size: Size) -> Session:
    """One session, which is returned, holds the only worker's slot, so the others stay queued."""
    await site.up(max_workers=1)
    id = await site.spawn("Talk")
    for number in range(1, size.messages + 1):
        await site.send(id, f"Message {number}.")
    await site.send(id, f"!wait {site.folder}/never")
    await site.prompted("!wait")
    working = await site.session(id, state="working")
    filler = Speaker(surface="cli", user="filler")
    for number in range(size.sessions - 1):
        await site.spawn(f"Tidy up module {number} and add the tests that it lacks", speaker=filler)
    return working


async def changes(site: Site, page: Page, samples: int) -> list[Figure]:
    spawns, kills = [], []
    for number in range(samples):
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


async def opening(page: Page, name: str, address: str, selector: str, text: str, times: int) -> Figure:
    samples = []
    for _ in range(times):
        await page.goto("about:blank")
        await asyncio.sleep(APART_SECONDS)
        began = time.time() * 1000
        await page.goto(address, wait_until="commit")
        drawn = await page.wait_for_function(_DRAWN, arg=[selector, text])
        samples.append(await drawn.json_value() - began)
    return Figure(name, "ms", samples, 1000)


async def openings(site: Site, page: Page, session: Session, size: Size) -> list[Figure]:
    address, last = f"/sessions/{session.id}", f"echo: Message {size.messages}."
    name = f"Open a session of {size.messages} turns"
    figures = [await opening(page, name, address, ".history", last, size.openings)]
    for files, lines in ((5, 200), (1, size.diff_lines), (size.diff_files, size.diff_lines)):
        name = f"Open a diff of {lines:,} lines in {plural(files, 'file')}"
        diff = f"{address}/diff?commit={commit(site, session, files, lines)}"
        figures.append(await opening(page, name, diff, ".diff-line.plus", "total_0", size.openings))
    return figures


async def measure(size: Size) -> list[Figure]:
    async with scratch_site() as site:
        working = await fill(site, size)
        await spare_is_warm(site)
        dashboard = Dashboard(site)
        try:
            page = await dashboard.open()
            await page.locator("[data-session]").nth(size.sessions - 1).wait_for(state="attached")
            figures = [*await changes(site, page, size.samples), *await openings(site, page, working, size)]
            process = psutil.Process(dashboard.process.pid)
            resident = sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
            return [*figures, Figure("Memory: dashboard", "MB", [resident / MB], 150)]
        finally:
            await dashboard.close()


if __name__ == "__main__":
    brief, load = arguments(__doc__).parse_args().brief, os.getloadavg()[0]
    sys.exit(report(asyncio.run(measure(BRIEF if brief else FULL)), load, brief=brief))
