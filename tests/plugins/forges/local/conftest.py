import pytest

from tests.plugins.forges.local.support import Site


@pytest.fixture
async def site(tmp_path):
    site = Site(tmp_path)
    yield site
    for forge in site.forges:
        await forge.close()
