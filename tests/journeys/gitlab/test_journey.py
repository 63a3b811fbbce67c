"""From an assigned issue to a green default branch, through real python-gitlab, git and slack-bolt."""

from pinard_core.model.sessions import Session
from tests.journeys.gitlab.watching import pushed
from tests.journeys.slack.talk import LEAD, answered, healthy
from tests.standins.gitlab import BOT
from tests.support.gitlab import PEOPLE, merge_request, use_gitlab
from tests.support.site import eventually

MERGE = "Approve and merge"


async def test_an_assigned_issue_is_fixed_reviewed_and_merged_with_one_click(site, gitlab, start):
    api = use_gitlab(site, gitlab)
    slack = await start(people=PEOPLE)

    issue = api.open_issue("lead", "Greet the visitor", "!commit greeting.txt helo")
    root = await slack.until(lambda: next((m for m in slack.messages() if issue.title in m), None))
    mr = await merge_request(api)
    [session] = site.view.live(Session).values()
    assert (mr.source_branch, mr.target_branch) == (session.branch, "main")
    await slack.until(lambda: "/merge_requests/1" in root)

    # The puppet obeys what it is quoted, so the fix proves that the child's log reached it.
    red = api.run_pipeline(mr, "success")
    api.add_child(red, "failed", log="\x1b[31mmisspelt greeting\x1b[0m\n!commit greeting.txt hello")
    api.set_status(red, "failed")
    told = await site.prompted("misspelt greeting")
    assert "\x1b" not in told
    assert "section_" not in told
    await answered(slack, root, "Checks failed")
    await pushed(api, mr, "greeting.txt", "hello")

    review = "Louder, please.\n!commit greeting.txt HELLO\n!say It is in capitals now, @all.\\n/close"
    note = api.comment(mr, "operator", review, file="greeting.txt", line=1)
    assert "greeting.txt" in (await site.prompted("Louder, please.")).partition("Louder")[0]
    await pushed(api, mr, "greeting.txt", "HELLO")
    [answer] = await eventually(lambda: mr.said_by(BOT), "the review is answered")
    assert answer.discussion == note.discussion
    assert "It is in capitals now" in answer.body
    assert slack.find(button=MERGE) is None

    api.resolve(note, "operator")
    api.run_pipeline(mr, "success")
    card = await slack.until(lambda: slack.find(button=MERGE))
    assert mr.sha[:12] in card
    assert mr.state == "opened"
    await slack.click(LEAD, card, MERGE)
    await slack.until(lambda: f"Merged {mr.sha[:8]} into main" in root)
    assert [call.params["sha"] for call in gitlab.calls("PUT .*/merge$")] == [mr.sha]
    assert api.read("main", "greeting.txt") == "HELLO"
    assert issue.state == "closed"

    after = api.run_pipeline("main")
    await site.session(session.id, status="merged")
    watching = await site.session(
        session.id, lambda s: s.merge_request.seen.target_pipeline.url.endswith(f"/{after.id}")
    )
    assert not watching.ended
    api.set_status(after, "success")
    await site.session(session.id, state="done")
    await healthy(site)
    assert (len(site.prompts), len(api.merge_requests), len(mr.said_by(BOT))) == (3, 1, 1)
    assert gitlab.mentions == []
