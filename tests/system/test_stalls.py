"""A stall calls somebody, on the whole system."""

import pytest

from tests.forge.watching import showing
from tests.support.gitlab import merge_request, use_gitlab

pytestmark = pytest.mark.long


async def test_a_failure_that_the_agent_answers_without_a_commit_is_asked_about_and_can_run_again(site):
    lucky = site.folder / "lucky"
    await site.up(vigne={"tests": {"command": f"test -e {lucky}"}})
    id = await site.spawn("!commit a.txt one")
    ask = await site.ask("checks_stalled")
    assert (ask.session, ask.options["retry"].label) == (id, "Run them again")
    assert "The pipeline failed" in site.prompts[-1]

    await site.crash("daemon")
    lucky.touch()
    await site.decide(ask, "retry")
    await site.ask("needs_approval")
    assert [ask.kind for ask in site.asks()] == ["needs_approval"]


async def test_stopped_checks_and_a_missing_review_each_call_a_person_and_it_still_takes_one_approval(
    site, gitlab
):
    api = use_gitlab(site, gitlab)
    api.approvals_required = 1
    await site.up(vigne={"monitor_post_merge": False})
    id = await site.spawn("!commit a.txt one")
    mr = await merge_request(api)
    api.run_pipeline(mr, "canceled")
    stopped = await site.ask("checks_stalled")

    api.run_pipeline(mr, "success")
    assert "moved on" in (await site.closed(stopped)).outcome
    await site.decide(await site.ask("needs_approval", showing("lacks an approval")), "approve")
    await site.ask("stalled", showing("lacks an approval"))
    assert gitlab.calls("PUT .*/merge$") == []

    api.approve(mr, "lead")
    await site.session(id, state="done", status="merged")
    assert site.asks() == []
