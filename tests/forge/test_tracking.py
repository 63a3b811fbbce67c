"""`track-mr` and `untrack-mr`."""

from tests.forge.watching import pushed, times_told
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
