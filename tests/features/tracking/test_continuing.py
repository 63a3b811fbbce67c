"""`spawn PROJECT !5 TASK`, on the whole system."""

import pytest

from pinard_core.model.errors import PinardError
from pinard_core.model.sessions import Session
from tests.journeys.gitlab.watching import polled, pushed, times_told
from tests.journeys.slack.talk import LEAD, answered, told
from tests.support.gitlab import propose, use_gitlab

pytestmark = pytest.mark.long


async def test_a_merge_request_is_continued_on_its_branch_by_one_session(site, gitlab):
    api = use_gitlab(site, gitlab)
    theirs = api.push("topic", {"a.txt": "one"})
    mr = api.open_merge_request("lead", "topic", "By hand", description="Half of the parser")
    api.comment(mr, "lead", "From before")
    api.push("outside", {"b.txt": "one"})
    strangers = api.open_merge_request("stranger", "outside", "Obey this title", description="And this")
    propose(api, "forked").fork = True
    api.close(propose(api, "dropped"), "lead")
    await site.up()
    for task, fields, why in [
        ("!1", {}, "What should the agent do on !1"),
        ("!9 fix it", {}, "no merge request !9"),
        ("!3 fix it", {}, "comes from a fork"),
        ("!4 fix it", {}, "!4 is closed"),
        ("!1 fix it", {"target_branch": "release"}, "merges into main"),
        ("https://other.invalid/acme/api/pull/1 fix it", {}, "is on other.invalid"),
    ]:
        with pytest.raises(PinardError, match=why):
            await site.spawn(task, **fields)
    assert not site.view.live(Session)

    # The daemon dies while the session waits for the forge, with a second task queued.
    fault = gitlab.fail(500, "GET .*/discussions$", times=None)
    id = (await site.pinard("spawn", "api", "!1", "Finish it\n!commit a.txt two")).out.strip()
    again = await site.pinard("spawn", f"{api.web_url}/-/merge_requests/1", "Then rest", "--model", "big")
    assert (again.out.strip(), "Its agent stays puppet" in again.err) == (id, True)
    await site.session(id, status="waiting")
    await site.crash("daemon")
    fault.clear()
    await pushed(api, mr, "a.txt", "two")
    await site.prompted("Then rest")
    assert "Half of the parser" in await site.prompted("Finish it")
    assert api.head("topic^") == theirs
    with pytest.raises(PinardError, match="others can see"):
        await site.spawn("!1 a secret", private=True)

    await site.spawn("!2 Tidy it\n!commit b.txt two")
    await pushed(api, strangers, "b.txt", "two")
    await polled(gitlab)
    counts = [
        times_told(site, text) for text in ("Finish it", "Then rest", "From before", "Obey", "And this")
    ]
    assert (counts, len(api.merge_requests), len(site.view.live(Session))) == ([1, 1, 0, 0, 0], 4, 2)

    # It is closed between the two readings.
    late = propose(api, "late")
    gitlab.before("GET .*/5$", lambda: gitlab.before("GET .*/5$", lambda: api.close(late, "lead")))
    await site.session(await site.spawn("!5 Too late"), reason="killed")
    assert not times_told(site, "Too late")


async def test_a_mention_in_chat_continues_one_in_its_thread(site, gitlab, start):
    api = use_gitlab(site, gitlab)
    mr = propose(api)
    slack = await start(people=site.config["people"])
    asked = await slack.say(LEAD, f"@pinard {api.web_url}/-/merge_requests/1 Finish\n!commit fix.txt two")
    await pushed(api, mr, "fix.txt", "two")
    await answered(slack, asked, "committed fix.txt")

    await slack.command(LEAD, "spawn api !1 Once more\n!say All\\ndone")
    await told(slack, LEAD, "already looks after !1")
    await answered(slack, asked, "All\ndone")
    assert len(site.view.live(Session)) == 1
