"""A team in Slack and its sessions. Each verb returns once Slack shows that it is over."""

import contextlib
import itertools
import time
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.rig import Rig, running
from pinard_core.model.sessions import Session
from tests.standins.slack import Message
from tests.support.site import PATIENCE

# Enough that nobody reaches the limit on commands.
PEOPLE = [f"U0PERSON{number}" for number in range(10)]
MERGE = "Approve and merge"


@dataclass
class Member:
    id: str
    root: Message


@dataclass
class Request:
    name: str
    card: Message


class Fleet:
    def __init__(self, rig: Rig) -> None:
        self.site, self.slack, self._rig = rig.site, rig.slack, rig
        self._people = itertools.cycle(PEOPLE)
        self._names = (f"step-{number:06}" for number in itertools.count())

    async def up(self) -> None:
        await self.site.up()
        await self.slack.until(lambda: self.slack.open_sockets, PATIENCE)

    async def spawn(self, *, commits: bool) -> Member:
        name, earlier = next(self._names), len(self.slack.posts())
        await self.slack.command(next(self._people), f"spawn api {'Commit' if commits else 'Say'} {name}")
        await self._rig.prompted(name)
        root = await self._posted(
            earlier, lambda post: not (post.thread_ts or post.only_for) and name in post
        )
        await self._answered(name, earlier)
        session = next(s for s in self.site.view.live(Session).values() if name in s.task)
        if commits:
            await self.site.session(session.id, lambda s: s.merge_request)
        return Member(session.id, root)

    async def reply(self, member: Member) -> float:
        """Seconds until the agent had it."""
        name, earlier = next(self._names), len(self.slack.posts())
        began = time.monotonic()
        await self.slack.say(next(self._people), f"Say {name}", thread=member.root)
        took = await self._rig.prompted(name) - began
        await self._answered(name, earlier)
        return took

    async def request(self, member: Member) -> Request:
        """Have the agent ask for a permission."""
        name, earlier = next(self._names), len(self.slack.posts())
        await self.slack.say(next(self._people), f"Run {name}", thread=member.root)
        await self._rig.prompted(name)
        return Request(name, await self._posted(earlier, lambda post: "Allow" in post.buttons))

    async def allow(self, request: Request) -> float:
        """When the agent had the answer, on the monotonic clock."""
        earlier = len(self.slack.posts())
        await self.slack.click(next(self._people), request.card, "Allow")
        return await self.allowed(request, earlier)

    async def allowed(self, request: Request, earlier: int) -> float:
        heard = await self._rig.prompted(f"{request.name} allow_once")
        await self._answered(request.name, earlier)
        await self.slack.until(lambda: not request.card.buttons, PATIENCE)
        return heard

    async def click(self, member: Member) -> float:
        """Seconds until the agent had the answer."""
        request = await self.request(member)
        began = time.monotonic()
        return await self.allow(request) - began

    async def merge(self, member: Member) -> None:
        card = await self._posted(0, lambda post: post.thread_ts == member.root.ts and MERGE in post.buttons)
        await self.slack.click(next(self._people), card, MERGE)
        await self.site.session(member.id, state="done", reason="merged")

    async def _answered(self, name: str, earlier: int) -> None:
        await self._posted(earlier, lambda post: f"Did {name}." in post and "Working…" not in post)

    async def _posted(self, earlier: int, fits: Callable[[Message], bool]) -> Message:
        return await self.slack.until(
            lambda: next(filter(fits, self.slack.posts()[earlier:]), None), PATIENCE
        )


@contextlib.asynccontextmanager
async def fleet(workers: int, env: Mapping[str, str] | None = None) -> AsyncIterator[Fleet]:
    people = {id.lower(): {"role": "approver", "slack": id} for id in PEOPLE}
    agent = Path(__file__).with_name("agent.py")
    async with running(
        agent, env, people=people, max_workers=workers, park_seconds=86400, published_limits=True
    ) as rig:
        yield Fleet(rig)
