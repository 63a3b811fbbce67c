"""Merging on GitLab, and what follows."""

from datetime import timedelta

from pinard_core.model.events import AutoMerged, MainPipelineFailed, TagPipelineFailed
from tests.journeys.gitlab.watching import polled, showing
from tests.support.gitlab import merge_request, use_gitlab


async def test_an_unresolved_thread_on_the_third_page_or_a_rule_stops_the_merge_and_says_why(site, gitlab):
    api = use_gitlab(site, gitlab, ci=False)
    await site.up(vigne={"auto_merge": True})
    id = await site.spawn("!commit a.txt one", target_branch="cuvee/autumn")
    mr = await merge_request(api)
    assert (mr.target_branch, api.head("cuvee/autumn")) == ("cuvee/autumn", api.head("main"))
    card = await site.ask("needs_approval")

    for _ in range(200):
        api.resolve(api.comment(mr, "lead", "Settled", thread=True), "lead")
        mr.notes.pop()
    last = api.comment(mr, "lead", "Not settled", thread=True)
    await site.decide(card, "approve")
    await site.ask("needs_approval", showing("1 unresolved discussion"))
    assert {"3"} <= {call.params.get("page") for call in gitlab.calls("GET .*/discussions$")}
    assert gitlab.calls("PUT .*/merge$") == []

    api.approvals_required = 1
    api.resolve(last, "lead")
    await site.ask("needs_approval", showing("lacks an approval"))

    api.approve(mr, "lead")
    await site.session(id, state="done", status="merged")
    assert api.read("cuvee/autumn", "a.txt") == "one"
    assert len(await site.events(id, AutoMerged)) == 1
    assert [entry["who"] for entry in site.audit() if entry["action"] == "auto_merge"] == ["lead"]
    assert site.asks() == []


async def test_an_hour_long_pipeline_after_a_fast_forward_is_reported_and_its_fix_is_a_new_request(
    site, gitlab
):
    api = use_gitlab(site, gitlab)
    api.merge_method = "ff"
    await site.up()
    id = await site.spawn("!commit a.txt one")
    first = await merge_request(api)
    api.run_pipeline(first, "success")
    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(id, status="merged")
    slow = api.run_pipeline("main")
    await polled(gitlab)
    gitlab.clock.skew += timedelta(hours=1)
    await polled(gitlab)
    later = api.push("main", {"b.txt": "someone else's"})
    gitlab.lose_reply("POST .*/merge_requests$")
    api.set_status(slow, "failed", log="deploy broke\n!commit a.txt two")

    second = await merge_request(api, 2)
    assert (api.read(second.sha, "a.txt"), api.head(f"{second.sha}^")) == ("two", later)

    # Merged by hand, before Pinard knows that it was opened.
    api.merge(second, "lead")
    api.tag("v1")
    api.run_pipeline("v1", "failed", log="release broke")
    api.run_pipeline("main", "success")
    assert "the tag v1" in await site.prompted("release broke")
    await site.session(id, state="done", status="merged")
    assert [event.tag for event in await site.events(id, TagPipelineFailed)] == ["v1"]
    assert len(await site.events(id, MainPipelineFailed)) == 1
    assert len(api.merge_requests) == 2


async def test_a_new_target_voids_the_card_and_the_session_follows_it(site, gitlab):
    api = use_gitlab(site, gitlab, ci=False)
    await site.up(poll_seconds=3600)
    id = await site.spawn("!commit a.txt one", target_branch="cuvee/autumn")
    mr = await merge_request(api)
    card = await site.ask("needs_approval")

    mr.target_branch = "main"
    await site.decide(card, "approve")
    card = await site.ask("needs_approval", lambda ask: "into main" in ask.title)
    assert mr.state == "opened"

    await site.decide(card, "approve")
    await site.session(id, state="done", status="merged", target="main")
