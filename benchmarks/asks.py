"""`python -m benchmarks.asks`: from the agent to Slack, Discord and the desktop, and from a click back."""

import asyncio
import contextlib
import itertools
import os
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.figures import Figure, arguments, report
from benchmarks.rig import scratch_site, spare_is_warm
from tests.journeys.surfaces.platforms import OnPlatform, on_both
from tests.journeys.surfaces.team import strictly
from tests.standins import puppet
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack
from tests.support.desktop import StandIn
from tests.support.site import Site, eventually

ASKS = 45
TARGET_MS = 50
WHERE = {"slack": "in Slack", "discord": "in Discord", "desktop": "on the desktop"}


class Shown(NamedTuple):
    at: float
    allow: Callable[[], Awaitable[object]]
    closed: Callable[[], Awaitable[object]]


async def in_chat(chat: OnPlatform, earlier: int) -> Shown:
    card = await chat.until(
        lambda: next((m for m in chat.fake.posts()[earlier:] if "Allow" in m.buttons), None)
    )
    return Shown(time.time(), partial(chat.click, card, "Allow"), partial(chat.closed, card, "Allowed by"))


async def on_desktop(desktop: StandIn) -> Shown:
    popup = await desktop.popup()
    return Shown(time.time(), partial(desktop.click, popup, "allow"), partial(desktop.gone, popup))


def opened(gate: Path) -> int | None:
    """It opens only once the agent is waiting on it."""
    with contextlib.suppress(OSError):
        return os.open(gate, os.O_WRONLY | os.O_NONBLOCK)
    return None


async def sample(
    site: Site, chats: list[OnPlatform], desktop: StandIn, gate: Path, surface: str
) -> dict[str, float]:
    """One ask, allowed on that surface. Times are on the wall clock, as those in the agent's log are."""
    answered = len(puppet.decisions(site.log))
    release = await eventually(partial(opened, gate))
    showing = {chat.surface: in_chat(chat, len(chat.fake.posts())) for chat in chats}
    showing["desktop"] = on_desktop(desktop)
    asked = time.time()
    os.write(release, b"go")
    os.close(release)
    shown = dict(zip(showing, await asyncio.gather(*showing.values()), strict=True))

    clicked = time.time()
    await shown[surface].allow()
    for each in shown.values():
        await each.closed()
    (answer,) = await eventually(lambda: puppet.entries(site.log, "response")[answered:])
    return {
        "Ask on all three surfaces": max(each.at for each in shown.values()) - asked,
        f"Click {WHERE[surface]} to the agent": answer["time"] - clicked,
    }


async def measure(
    site: Site, slack: FakeSlack, discord: FakeDiscord, desktop: StandIn, asks: int
) -> list[Figure]:
    gates = [site.folder / f"gate-{number}" for number in range(asks)]
    for gate in gates:
        os.mkfifo(gate)
    # Each command differs, or Pinard would offer to make it a rule.
    task = "\n".join(["Ask", *(f"!wait {gate}\n!run true {gate.name}" for gate in gates)])
    chats = list(await on_both(site, slack, discord, task, desktop.env))
    await spare_is_warm(site)
    seconds: defaultdict[str, list[float]] = defaultdict(list)
    for gate, surface in zip(gates, itertools.cycle(WHERE)):
        for name, took in (await sample(site, chats, desktop, gate, surface)).items():
            seconds[name].append(took)
    return [Figure(name, "ms", [s * 1000 for s in seconds[name]], TARGET_MS) for name in seconds]


async def main(brief: bool) -> int:
    load, desktop = os.getloadavg()[0], StandIn()
    async with strictly(FakeSlack()) as slack, strictly(FakeDiscord()) as discord:
        try:
            await desktop.open()
            async with scratch_site() as site:
                figures = await measure(site, slack, discord, desktop, len(WHERE) if brief else ASKS)
        finally:
            await desktop.close()
    return report(figures, load, brief=brief)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(arguments(__doc__).parse_args().brief)))
