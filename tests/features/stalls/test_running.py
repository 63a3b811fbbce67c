"""A stall calls somebody, on the whole system."""

import pytest

from pinard_core.model.events import TurnEnded
from tests.journeys.gitlab.watching import showing
from tests.support.gitlab import merge_request, use_gitlab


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


@pytest.mark.long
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


@pytest.mark.long
async def test_a_change_that_the_agent_has_taken_back_has_no_card_and_a_conflict_is_never_committed(site):
    site.use_defaults()
    await site.up()
    id = await site.spawn("!commit a.txt one")
    card = await site.ask("needs_approval")
    await site.does(id, "git reset -q --hard HEAD^")
    await site.closed(card)
    await site.ask("stalled", lambda ask: "taken its change back" in ask.title)

    await site.does(id, "echo mine > README.md; git stash -q")
    await site.send(id, "!commit README.md other")
    await site.does(id, "git stash pop")
    await site.ask("needs_approval", showing("1 file that the agent left uncommitted"))
    await site.pinard("commit", id)
    await site.event(id, TurnEnded, lambda turn: "README.md must have its conflicts resolved" in turn.error)


@pytest.mark.long
async def test_a_session_goes_on_after_its_vignoble_was_renamed(site):
    await site.up()
    id = await site.spawn("!do echo draft > b.txt")
    await site.session(id, state="idle", last_turn="finished")
    await site.pinard("down")
    site.root = site.root.rename(site.folder / "team")
    await site.up()
    assert await site.does(id, "cat b.txt") == "draft"
