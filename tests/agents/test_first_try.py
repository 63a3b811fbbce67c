"""The main job on defaults. `python -m benchmarks.first_try` does the same on published packages."""

import pytest

from benchmarks.first_try.job import first_task
from tests.support.package_index import SHOP, commit_all

pytestmark = [pytest.mark.agents, pytest.mark.timeout(600)]


async def test_from_init_to_a_merge_the_only_click_is_the_merge(loopback_only, site, index):
    commit_all(site, SHOP)
    site.git("config", "user.name", "Tester")
    site.git("config", "user.email", "tester@example.invalid")
    await site.pinard("init", site.repo)
    await first_task(site)
