"""`python -m benchmarks.fairness`: asks, answers and stops among busy sessions, under chat's rate limits."""

import asyncio
import itertools
import json
import os
import random
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.figures import Figure, arguments, report
from benchmarks.rig import lines_of, scratch_site
from pinard_core.system.service import in_background
from tests.journeys.surfaces.platforms import OnDiscord, OnPlatform, OnSlack, Thread
from tests.journeys.surfaces.team import start, strictly
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack
from tests.support.site import PATIENCE, Site

AGENT = Path(__file__).with_name("agent.py")
TARGET_MS = {"Ask": 2000, "Answer": 5000, "Stop": 2000}
# Slack's channel takes one post a second, and a deed makes 1.7 on average, progress apart.
DEEDS_A_SECOND = 0.4
# Sessions, and deeds.
FULL, BRIEF = (20, 48), (3, 6)

Seconds = dict[tuple[str, str], float]


@dataclass
class Job:
    """One session, as its agent and the people in its threads see it."""

    orders: Path
    threads: dict[OnPlatform, Thread] = field(default_factory=dict)
    reports: asyncio.Queue[float] = field(default_factory=asyncio.Queue)

    async def reported(self) -> float:
        """When its agent next began a turn, or had one cancelled."""
        return await asyncio.wait_for(self.reports.get(), PATIENCE)

    async def do(self, deed: str, word: str, chat: OnPlatform) -> Seconds:
        """Time one deed, and leave the session streaming again. `chat` is where a person acts."""
        thread, began = self.threads[chat], time.monotonic()
        if deed == "Stop":
            await chat.reply(thread, "stop")
            took = {(deed, chat.surface): await self.reported() - began}
        else:
            self.orders.write_text(f"{deed.lower()} {word}\n")
            shown = await asyncio.gather(*(self._shown(each, deed, word) for each in self.threads))
            took = {(deed, surface): at - began for surface, at in shown}
        if deed == "Ask":
            await chat.click(await card_of(chat, word), "Allow")
        else:
            await chat.reply(thread, "Carry on")
            await self.reported()
        return took

    async def _shown(self, chat: OnPlatform, deed: str, word: str) -> tuple[str, float]:
        await (card_of(chat, word) if deed == "Ask" else chat.posted(self.threads[chat], word))
        return chat.surface, time.monotonic()


async def card_of(chat: OnPlatform, word: str) -> object:
    """An ask may be in the channel, and not in its thread."""
    return await chat.until(lambda: chat.fake.find(word, button="Allow"))


async def take_reports(reports: asyncio.StreamReader, jobs: dict[str, Job]) -> None:
    async for line in reports:
        name, at = json.loads(line)
        jobs[name].reports.put_nowait(at)


async def begin(site: Site, chats: list[OnPlatform], job: Job) -> None:
    os.mkfifo(job.orders)
    session = await site.spawn(f"Work on {job.orders.name}")
    job.threads = {chat: await chat.thread(session) for chat in chats}
    await job.reported()


async def load(jobs: list[Job], chats: list[OnPlatform], deeds: int, rate: float) -> list[Seconds]:
    """Begin deeds at random moments, however late the earlier ones are. Each goes to a session with none."""
    chance, free = random.Random(0), asyncio.Queue[Job]()
    for job in jobs:
        free.put_nowait(job)

    async def one(deed: str, word: str, chat: OnPlatform) -> Seconds:
        job = await free.get()
        took = await job.do(deed, word, chat)
        free.put_nowait(job)
        return took

    kinds = list(itertools.islice(itertools.cycle(itertools.product(TARGET_MS, chats)), deeds))
    chance.shuffle(kinds)
    tasks = []
    async with asyncio.TaskGroup() as group:
        for number, (deed, chat) in enumerate(kinds):
            await asyncio.sleep(chance.uniform(0, 2 / rate))
            tasks.append(group.create_task(one(deed, f"deed{number:03}", chat)))
    return [task.result() for task in tasks]


async def measure(
    site: Site, slack: FakeSlack, discord: FakeDiscord, rate: float, *, brief: bool
) -> list[Figure]:
    sessions, deeds = BRIEF if brief else FULL
    agents = {"streaming": {"command": [sys.executable, "-I", "-S", str(AGENT), str(site.folder)]}}
    await start(site, slack=slack, discord=discord, agent="streaming", agents=agents, max_workers=sessions)
    chats = [await OnSlack(slack).ready(), await OnDiscord(discord, "operator").ready()]
    jobs = {name: Job(site.folder / name) for name in (f"job-{number}" for number in range(sessions))}
    async with lines_of(site.folder / "reports") as reports, in_background(take_reports(reports, jobs)):
        for job in jobs.values():
            await begin(site, chats, job)
        samples = await load(list(jobs.values()), chats, deeds, rate)
    found: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for key, seconds in (each for sample in samples for each in sample.items()):
        found[key].append(seconds * 1000)
    # Of under 100 samples, the 99th percentile is the highest.
    return [
        Figure(f"{deed} in {chat.surface.title()}", "ms", found[deed, chat.surface], target, each=True)
        for chat in chats
        for deed, target in TARGET_MS.items()
    ]


async def main(rate: float, *, brief: bool) -> int:
    before = os.getloadavg()[0]
    async with (
        strictly(FakeSlack(published_limits=True)) as slack,
        strictly(FakeDiscord(published_limits=True)) as discord,
        scratch_site() as site,
    ):
        figures = await measure(site, slack, discord, rate, brief=brief)
    for name, fake in (("Slack", slack), ("Discord", discord)):
        refused = Counter(call.method for call in fake.calls if call.error in ("ratelimited", "429"))
        counts = "".join(f" {method}: {count}." for method, count in refused.most_common())
        print(f"{name} told {refused.total()} of {len(fake.calls)} calls to wait.{counts}\n")
    return report(figures, before, brief=brief)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--rate", type=float, default=DEEDS_A_SECOND, help="asks, answers and stops a second")
    options = parser.parse_args()
    sys.exit(asyncio.run(main(options.rate, brief=options.brief)))
