"""A forge deletes a merged branch some time after the merge."""

import pytest

from tests.support.gitlab import merge_request, use_gitlab
from tests.support.site import eventually, until_exists

pytestmark = pytest.mark.long


async def test_a_push_that_the_deletion_took_with_it_gets_its_merge_request(site, gitlab):
    api = use_gitlab(site, gitlab)
    await site.up(vigne={"permissions": "auto"})
    id = await site.spawn("!commit a.txt one")
    first = await merge_request(api)
    await site.send(id, f"!run {until_exists(site.folder / 'go')}\n!commit b.txt two")
    await site.prompted("b.txt")
    api.run_pipeline(first, "success")
    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(id, lambda session: session.merged_heads)

    await site.stop()
    (site.folder / "go").touch()
    pushed = await eventually(lambda: api.head(first.source_branch), "the worker has pushed")
    api.delete_branch(first.source_branch)
    await site.up()
    assert (await merge_request(api, 2)).sha == pushed
