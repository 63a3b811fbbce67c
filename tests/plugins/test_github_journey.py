"""From an assigned issue on GitHub to a green default branch, through the daemon, a worker and git."""

from datetime import timedelta

import pytest

from pinard_core.model.sessions import Session
from tests.support.github import use_github
from tests.support.site import eventually


async def test_an_assigned_issue_is_fixed_reviewed_and_merged(site, github):
    api = use_github(site, github)
    await site.up()
    issue = api.open_issue("lead", "Greet the visitor", "!commit greeting.txt helo")
    pull = await eventually(lambda: api.items.get(2), "the pull request exists")
    [session] = site.view.live(Session).values()
    assert (pull.branch, pull.target) == (session.branch, "main")

    # The puppet obeys what it is quoted, so each fix proves that the words reached it.
    api.run_workflow(pull.branch, "failure", "misspelt greeting\n!commit greeting.txt hello")
    await eventually(lambda: api.read(pull.sha, "greeting.txt") == "hello", "the failure is fixed")
    review = "Louder, please.\n!commit greeting.txt HELLO\n!say It is in capitals now, @lead."
    asked = api.comment(pull, "operator", review, "greeting.txt", 1)
    [answer] = await eventually(lambda: pull.on_lines[1:], "the review is answered")
    assert answer["in_reply_to_id"] == asked["id"] and "It is in capitals now" in answer["body"]

    api.resolve(pull, asked)
    api.run_workflow(pull.branch, "success")
    await site.decide(await site.ask("needs_approval"), "approve")
    await site.session(session.id, status="merged")
    assert [call.params["sha"] for call in github.calls("PUT .*/merge")] == [pull.sha]
    assert (api.read("main", "greeting.txt"), issue.state) == ("HELLO", "closed")

    api.run_workflow("main", "success")
    await site.session(session.id, state="done")
    assert (len(site.prompts), len(api.items), len(pull.on_lines)) == (3, 2, 2)


@pytest.mark.long
async def test_auto_merge_shows_a_card_for_a_commit_that_no_check_reported_on(site, github):
    api = use_github(site, github, auto_merge=True)
    await site.up()
    api.open_issue("lead", "Greet the visitor", "!commit greeting.txt hello")
    pull = await eventually(lambda: api.items.get(2), "the pull request exists")
    [id] = site.view.live(Session)
    await eventually(lambda: site.view.live(Session)[id].merge_request, "its commit was seen")
    api.review(pull, "lead", "APPROVED")
    await eventually(lambda: site.view.live(Session)[id].merge_request.endorsers, "the approval was seen")

    github.clock.skew += timedelta(minutes=11)
    ask = await site.ask("needs_approval")
    assert any("no checks ran on this commit" in part.text for part in ask.parts)
    assert not github.calls("PUT .*/merge")
    await site.decide(ask, "approve")
    await site.session(id, status="merged")
