"""`slack` and `discord` are stand-ins with nothing connected yet: see `team.start`."""

import pytest

from tests.journeys.surfaces.team import strictly
from tests.standins.discord import FakeDiscord
from tests.standins.slack import FakeSlack


@pytest.fixture
async def slack():
    async with strictly(FakeSlack()) as fake:
        yield fake


@pytest.fixture
async def discord():
    async with strictly(FakeDiscord()) as fake:
        yield fake
