"""A GitLab project that takes only fast-forwards, from the card to the merge."""

import pytest

from pinard_core.model.events import NeedsApproval
from tests.journeys.gitlab.watching import pushed, showing
from tests.support.gitlab import merge_request, use_gitlab
from tests.support.site import eventually

pytestmark = pytest.mark.long


async def test_an_outdated_branch_is_rebased_tested_again_and_merged_on_one_click(site, gitlab):
    api = use_gitlab(site, gitlab)
    api.merge_method = "ff"
    await site.up()
    id = await site.spawn("!commit a.txt one")
    mr = await merge_request(api)
    approved, later = mr.sha, api.push("main", {"b.txt": "someone else's"})
    api.run_pipeline(mr, "success")
    await site.decide(await site.ask("needs_approval"), "approve")

    await eventually(lambda: mr.sha != approved, "the branch is rebased")
    await site.session(id, lambda it: it.merge_request.seen.head == mr.sha)
    assert api.head("main") == later
    api.run_pipeline(mr, "success")
    await site.session(id, status="merged")
    assert (api.head("main"), api.head("main^"), api.read("main", "a.txt")) == (mr.sha, later, "one")
    api.run_pipeline("main", "success")
    await site.session(id, state="done")
    assert (len(await site.events(id, NeedsApproval)), len(api.merge_requests), site.asks()) == (1, 1, [])


async def test_a_failure_after_the_forges_rebase_is_fixed_on_top_of_it_and_asked_for_again(site, gitlab):
    api = use_gitlab(site, gitlab)
    api.merge_method = "ff"
    await site.up()
    await site.spawn("!commit a.txt one")
    mr = await merge_request(api)
    approved, later = mr.sha, api.push("main", {"b.txt": "someone else's"})
    api.run_pipeline(mr, "success")
    await site.decide(await site.ask("needs_approval"), "approve")
    await eventually(lambda: mr.sha != approved, "the branch is rebased")

    api.run_pipeline(mr, "failed", log="clashes with b.txt\n!commit a.txt two")
    await pushed(api, mr, "a.txt", "two")
    assert api.repository.contains(mr.sha, later)
    api.run_pipeline(mr, "success")
    await site.ask("needs_approval", showing(mr.sha[:12]))
    assert api.head("main") == later
