"""An installation of a given size, and the states of a session that verbs need."""

import asyncio
import contextlib
import itertools
from dataclasses import dataclass

from benchmarks.rig import spare_is_warm, workspace_is_prepared
from benchmarks.scale import history
from benchmarks.workspaces import fill
from pinard_core.model.commands import Kill
from pinard_core.model.errors import Refused
from pinard_core.model.events import Rewound
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Session
from tests.journeys.surfaces.platforms import OnSlack
from tests.journeys.surfaces.team import ACCOUNTS, PEOPLE, start
from tests.standins import puppet
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack
from tests.support.site import PATIENCE, Site, eventually

ADMIN = "lead"


@dataclass(frozen=True)
class Size:
    live: int
    ended: int
    files: int
    rounds: int


async def set_up(site: Site, slack: FakeSlack, discord: FakeDiscord, size: Size) -> None:
    site.use_defaults()
    agent = {"command": [*puppet.command(log=site.log), "--compacts"]}
    people = PEOPLE | {ADMIN: {"role": "admin", **ACCOUNTS[ADMIN]}}
    await start(site, slack=slack, people=people, agents={"puppet": agent, "second": agent})
    chat = await OnSlack(slack, ADMIN).ready()
    first = await site.spawn("Write a file")
    await chat.reply(await chat.thread(first), "!commit first.txt hello")
    await site.decide(await site.ask("needs_approval"), "approve")
    await history.shown_as_ended(site, first)
    await site.stop()
    await history.multiply(site, first, size.ended)
    await asyncio.to_thread(fill, site, size.files)
    await start(site, slack=slack, discord=discord, people=people, conductors={"maitres": False})

    # The others wait for this one to merge, so they need no workspace and leave the slots free.
    awaited, filler = await site.spawn("Go first"), Speaker(surface="cli", user="filler")
    for number in range(1, size.live):
        await site.spawn(f"Tidy up module {number}", speaker=filler, after=(awaited,))
    for fake in (slack, discord):
        await eventually(lambda fake=fake: len(fake.messages()) >= size.live, "each session has its root")
        # Only now, or posting those roots would take minutes.
        fake.keep_published_limits()
    await site.session(awaited, state="idle")
    await workspace_is_prepared(site)
    await spare_is_warm(site)


class Scene:
    """What one walk through the verbs acts on. A step's line is filled in from these attributes."""

    _numbers = itertools.count(1)

    def __init__(self, site: Site) -> None:
        self.site, self.name = site, f"walk{next(self._numbers)}"
        self.session = self.ask = self.number = ""
        self._earlier = set(site.view.live(Session))
        self._rewinds = 0

    def _started(self) -> list[Session]:
        return [one for id, one in self.site.view.live(Session).items() if id not in self._earlier]

    async def started(self) -> None:
        await self._turn_to(self.name)
        await self.idle()

    async def reverting(self) -> None:
        await self._turn_to("Revert")
        await self.green()

    async def _turn_to(self, task: str) -> None:
        def found() -> list[Session]:
            return [session for session in self._started() if task in session.task]

        self.session = (await self.site.view.until(found, PATIENCE))[0].id

    async def idle(self) -> None:
        """The turn is one that changes nothing, and it comes after all that was queued."""
        await self.site.does(self.session, "true")
        await self.site.session(self.session, state="idle")

    async def edited(self) -> None:
        await self.site.does(self.session, f"echo more >> {self.name}.txt")
        await self.site.session(self.session, state="idle")

    async def working(self) -> None:
        await self.site.send(self.session, f"!wait {self.site.shared / self.name}")
        await self.site.prompted(f"!wait {self.site.shared / self.name}")

    async def full(self) -> None:
        await self.site.send(self.session, "!full")
        await self.site.session(self.session, last_turn="failed")

    async def rewound(self) -> None:
        async def outcomes() -> list[Rewound]:
            told = [each for each in await self.site.events(self.session, Rewound) if each.card]
            return told[self._rewinds :]

        outcome = (await eventually(outcomes, "the workspace is rewound"))[0]
        self._rewinds += 1
        if not outcome.done:
            raise RuntimeError(f"The rewind was refused: {outcome.card}")

    async def handed_off(self) -> None:
        await self.site.session(self.session, agent="second")
        await self.idle()

    async def green(self) -> None:
        self.ask = (await self.site.ask("needs_approval", lambda ask: ask.session == self.session)).id
        self.number = str((await self.site.session(self.session)).merge_request.seen.number)

    async def ended(self) -> None:
        await self.site.session(self.session, ended=True)

    async def cleared(self) -> None:
        """End what this walk has started, so that the next finds the same size."""
        for session in self._started():
            # A reviewer may have just ended by itself.
            with contextlib.suppress(Refused):
                await self.site.command(Kill, session=session.id)
            await self.site.session(session.id, ended=True)
