"""`python -m benchmarks.webhooks`: from a webhook to the agent, and what a stranger's flood costs."""

import asyncio
import contextlib
import os
import sys
import time

import aiohttp
import psutil

from benchmarks.figures import Figure, arguments, report
from benchmarks.rig import scratch_site
from pinard_core.features.webhooks.daemon import POLLS
from tests.features.webhooks.sending import ENV, free_port, hook
from tests.standins.gitlab import FakeGitLab
from tests.support.gitlab import PEOPLE, merge_request, use_gitlab

# Within one burst, so that the limit on polls is no part of the figure.
SAMPLES = POLLS.burst
APART_SECONDS = 1
FLOOD = 2000


async def flood_cost(port: int, daemon: psutil.Process, flood: int) -> Figure:
    before = sum(daemon.cpu_times()[:2])
    for _ in range(flood):
        with contextlib.suppress(aiohttp.ClientError):
            await hook(port, secret="wrong")
    spent = sum(daemon.cpu_times()[:2]) - before
    return Figure(f"The daemon's processor time for {flood} with a wrong secret", "ms", [spent * 1000])


async def measure(brief: bool) -> list[Figure]:
    async with scratch_site() as site, FakeGitLab(site.folder / "gitlab") as gitlab:
        for name in PEOPLE:
            gitlab.user(name)
        api, port, delays = use_gitlab(site, gitlab), free_port(), []
        await site.up(env=ENV, poll_seconds=3600, webhooks={"port": port})
        await site.session(await site.spawn("!commit a.txt hello"), status="ci_running")
        mr = await merge_request(api)
        for number in range(1 if brief else SAMPLES):
            await asyncio.sleep(APART_SECONDS)
            api.comment(mr, "lead", f"Comment {number}.")
            sent = time.monotonic()
            await hook(port)
            await site.prompted(f"Comment {number}.")
            delays.append((time.monotonic() - sent) * 1000)
        flood = await flood_cost(port, psutil.Process(site.pid("daemon")), 20 if brief else FLOOD)
        return [Figure("Webhook to agent", "ms", delays, 1000), flood]


if __name__ == "__main__":
    brief, load = arguments(__doc__).parse_args().brief, os.getloadavg()[0]
    sys.exit(report(asyncio.run(measure(brief)), load, brief=brief))
