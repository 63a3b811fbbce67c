"""How many test runs go at once."""

import asyncio

from pinard_core.model.forge import Checks
from tests.host.support import until
from tests.plugins.forges.local.support import PROPOSAL


async def test_runs_number_up_to_max_workers_and_one_that_waits_says_so(site):
    (started := site.root / "started").mkdir()
    forge = site.forge(f"touch {started}/$$; sleep 300", timeout_seconds=300, max_workers=5)
    seen = []
    for number in range(6):
        site.repo.git("branch", f"pinard/{number}", site.head)
        seen.append(await forge.open(PROPOSAL.but(branch=f"pinard/{number}")))
    await until(lambda: len(list(started.iterdir())) == 5)
    assert [each.pipeline.queued for each in seen] == [False] * 5 + [True]
    last = seen[-1]
    assert (await forge.snapshot(last.number)).pipeline == last.pipeline

    await forge.release(seen[0].number)
    assert await asyncio.wait_for(site.changed.get(), 60) == last.number
    now = (await forge.snapshot(last.number)).pipeline
    assert (now.id, now.checks, now.queued) == (last.pipeline.id, Checks.RUNNING, False)
    await until(lambda: len(list(started.iterdir())) == 6)
