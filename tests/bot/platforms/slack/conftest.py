"""The translator alone, against the stand-in."""

import asyncio

import pytest

from pinard_bot.platforms.slack.translator import Slack
from tests.standins.slack import FakeSlack
from tests.standins.slack.changes import Changes


class Listener:
    def __init__(self):
        self.arrivals = asyncio.Queue()
        # "connected", or the problem.
        self.states = []
        self._changes = Changes()

    def received(self, incoming):
        self.arrivals.put_nowait(incoming)

    def connected(self):
        self.disconnected("connected")

    def disconnected(self, problem):
        self.states.append(problem)
        self._changes.notify()

    async def next(self):
        return await asyncio.wait_for(self.arrivals.get(), 20)

    async def connections(self, count):
        await self._changes.until(lambda: self.states.count("connected") == count, 20)


@pytest.fixture
def manifest():
    return None


@pytest.fixture
async def slack(manifest):
    async with FakeSlack(manifest=manifest) as slack:
        yield slack
    assert slack.violations == []


@pytest.fixture
def listener():
    return Listener()


@pytest.fixture
async def platform(slack, listener):
    platform = Slack(slack.env)
    running = asyncio.create_task(platform.run(listener))
    await listener.connections(1)
    yield platform
    assert running.cancel(), running.exception()
    await asyncio.wait([running])
    await slack.until(lambda: not slack.open_sockets)
