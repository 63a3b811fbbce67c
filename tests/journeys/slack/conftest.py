"""`slack` is the stand-in, once `site` is up with the usual settings."""

import pytest


@pytest.fixture
async def slack(start):
    return await start()
