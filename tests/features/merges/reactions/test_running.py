"""Reactions in the whole system."""

import pytest

from pinard_core.model.events import AutoMerged, MergeConflict, NeedsApproval
from tests.journeys.gitlab.watching import polled, showing, times_told
from tests.notifiers.endpoint import SECRET
from tests.support.gitlab import merge_request, use_gitlab
from tests.support.site import eventually


async def test_green_work_merges_by_itself_and_is_audited(site):
    reactions = {"needs_approval": "merge", "mr_merged": {"message": "Deploy it."}}
    await site.up(runtime="process", reactions=reactions, vigne={"tests": "true"})
    id = await site.spawn("!commit a.txt one")
    merged = await site.event(id, AutoMerged)
    assert site.git("show", "main:a.txt") == "one"
    assert (merged.card.parts[0].text, "nobody's approval" in merged.card.footer) == ("Deploy it.", True)
    (entry,) = await eventually(lambda: [e for e in site.audit() if e["action"] == "merge_reaction"])
    assert (entry["target"], entry["detail"]) == (id, merged.commit)


@pytest.mark.long
async def test_a_push_at_the_instant_of_the_merge_is_not_merged(site, gitlab):
    api = use_gitlab(site, gitlab)
    await site.up(reactions={"needs_approval": "merge"})
    id = await site.spawn("!commit a.txt one")
    mr = await merge_request(api)
    await site.session(id, status="ci_running")
    gitlab.before("PUT .*/merge$", lambda: api.push(mr.source_branch, {"a.txt": "slipped in"}))
    api.run_pipeline(mr, "success")
    await eventually(lambda: gitlab.calls("PUT .*/merge$"))
    assert await site.events(id, NeedsApproval) == []
    api.run_pipeline(mr, "success")
    await site.ask("needs_approval", lambda ask: ask.about["commit"] == mr.sha)
    assert mr.state == "opened"


@pytest.mark.long
async def test_counts_and_clocks_survive_a_crash(site, gitlab):
    api = use_gitlab(site, gitlab)
    gitlab.user("lint")
    reactions = {
        "bot_comment": {"bots": "lint", "retries": 1, "message": "Fix only real bugs."},
        "merge_conflict": {"action": "notify", "escalate_seconds": 3600},
        "needs_approval": {"escalate_seconds": 0.1},
    }
    await site.up(reactions=reactions)
    id = await site.spawn("!commit a.txt ours")
    mr = await merge_request(api)
    await site.session(id, status="ci_running")
    api.comment(mr, "lint", "first nit")
    assert "Fix only real bugs." in await site.prompted("first nit")
    api.push("main", {"a.txt": "theirs"})
    assert "not told" in (await site.event(id, MergeConflict)).card.title
    clocks = (await site.session(id, lambda s: s.merge_request.troubles)).merge_request.troubles

    await site.crash("daemon")
    api.comment(mr, "lint", "second nit")
    held = await site.ask("held_feedback", showing("second nit"))
    assert (await site.session(id)).merge_request.troubles == clocks
    assert times_told(site, "second nit") == 0
    await site.decide(held, "accept")
    await site.prompted("second nit")

    reactions["merge_conflict"]["escalate_seconds"] = 0.1
    site.configure()
    escalation = await site.ask("escalation")
    await site.crash("daemon")
    await polled(gitlab)
    assert [ask.id for ask in site.asks("escalation")] == [escalation.id]
    api.push("main", {"a.txt": "ours"})
    assert "over" in (await site.closed(escalation)).outcome
    assert times_told(site, "conflicts with") == 0
    api.run_pipeline(mr, "success")
    await site.ask("needs_approval", lambda ask: ask.nudges[-1].why == "escalated")


@pytest.mark.long
async def test_a_notifier_filters_on_the_priority_that_a_reaction_gives(site, endpoint):
    env = {"WEBHOOK_URL": f"{endpoint.url}/a", "WEBHOOK_SECRET": SECRET}
    reactions = {event: {"priority": "urgent"} for event in ("mr_opened", "needs_approval")}
    await site.up(env, notifiers={"webhook": {"priorities": "urgent"}}, vigne={"reactions": reactions})
    await eventually(lambda: site.bus.notes.keys("notifier.*"))
    await site.spawn("!commit a.txt one")
    await eventually(lambda: len(endpoint.alerts("/a")) >= 2)
    assert {alert["event"] for alert in endpoint.alerts("/a")} == reactions.keys()
