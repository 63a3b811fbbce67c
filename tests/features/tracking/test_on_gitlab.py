"""`track-mr` and `untrack-mr`."""

from tests.journeys.gitlab.watching import pushed, times_told
from tests.support.gitlab import use_gitlab


async def test_an_adopted_merge_request_is_fixed_on_its_own_branch_until_it_is_let_go(site, gitlab):
    api = use_gitlab(site, gitlab)
    api.push("topic", {"a.txt": "one"})
    mr = api.open_merge_request("lead", "topic", "By hand")
    api.comment(mr, "lead", "From before")
    await site.up()
    missing = await site.pinard("track-mr", "api", "9", status=2)
    assert "no merge request !9" in missing.err

    id = (await site.pinard("track-mr", "api", "!1")).out.strip()
    await site.session(id, state="idle", branch="topic")
    theirs = api.push("topic", {"b.txt": "pushed meanwhile"})
    api.run_pipeline(mr, "failed", log="!commit a.txt two")
    await pushed(api, mr, "a.txt", "two")
    assert api.head("topic^") == theirs
    assert (len(api.merge_requests), times_told(site, "From before")) == (1, 0)

    api.run_pipeline(mr, "success")
    card = await site.ask("needs_approval")
    await site.pinard("untrack-mr", "--repo", "acme/api", "--mr", "1")
    await site.closed(card)
    await site.session(id, status="idle")
    assert mr.state == "opened"


async def test_an_existing_session_takes_a_merge_request_unless_it_started_from_elsewhere(site, gitlab):
    api = use_gitlab(site, gitlab)
    api.push("release", {"r.txt": "old"})
    api.push("backport", {"b.txt": "one"}, start="release")
    api.open_merge_request("lead", "backport", "Backport", target="release")
    theirs = api.push("topic", {"a.txt": "one"})
    mr = api.open_merge_request("lead", "topic", "By hand")
    await site.up(vigne={"monitor_post_merge": False})
    id = await site.spawn("!say hello")
    await site.session(id, state="idle")

    refused = await site.pinard("track-mr", "api", "1", "--session", id, status=1)
    assert "started from main, and !1 merges into release" in refused.err
    await site.pinard("track-mr", "--mr", "2", "--session", id)
    api.comment(mr, "lead", "Please:\n!commit a.txt two")
    await pushed(api, mr, "a.txt", "two")
    assert api.head("topic^") == theirs

    # The project has CI, and main's pipeline never comes.
    api.merge(mr, "lead")
    await site.session(id, state="done", status="merged")
