"""From an assigned issue on GitHub to a green default branch, through the daemon, a worker and git."""

from base64 import b64encode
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


@pytest.mark.long
async def test_an_approval_outlasts_a_block_and_goes_through_the_queue_which_may_drop_it(site, github):
    api = use_github(site, github)
    api.protect(checks=["test"], reviews=1, queue=True)
    api.bot_is_admin, github.merges_async = True, False
    await site.up()
    api.open_issue("lead", "Greet the visitor", "!commit greeting.txt hello")
    pull = await eventually(lambda: api.items.get(2), "the pull request exists")
    [id] = site.view.live(Session)
    api.run_workflow(pull.branch, "success")
    ask = await site.ask("needs_approval", lambda ask: "needs an approving review" in str(ask.parts))
    await site.decide(ask, "approve")
    await site.session(id, lambda session: session.merge_request.approval)
    assert not api.queue

    api.review(pull, "operator", "APPROVED")
    await site.session(id, lambda session: session.merge_request.seen.queued)
    api.finish_queue(passed=False)
    again = await site.ask("needs_approval", lambda other: other.id != ask.id)
    assert "queue" in str(again.parts) and not api.queue
    await site.decide(again, "approve")
    await eventually(lambda: api.queue, "it has joined the queue again")
    api.finish_queue()
    await site.session(id, status="merged")
    assert api.read("main", "greeting.txt") == "hello" and not github.calls("PUT")


@pytest.mark.long
async def test_an_apps_worker_pushes_after_its_first_token_has_expired_and_no_secret_leaks(site, github):
    github.use_app()
    api, app = use_github(site, github), github.app
    # So short that every token is due for renewal at once.
    app.life = timedelta(minutes=20)
    site.use_defaults()
    await site.up()
    issue = api.open_issue("lead", "Greet the visitor", "!commit greeting.txt helo", assignee=None)
    api.label(issue, "lead", app.slug)
    pull = await eventually(lambda: api.items.get(2), "the pull request exists")
    [id] = site.view.live(Session)
    worker = (await site.session(id)).worker_pid

    github.clock.skew += timedelta(hours=3)
    await site.send(id, "!commit greeting.txt hello\n!do env > env.txt; cat env.txt")
    await eventually(lambda: api.read(pull.sha, "greeting.txt") == "hello", "the second commit is pushed")
    assert (await site.session(id)).worker_pid == worker
    # Nothing may be writing while the files are read.
    await site.session(id, state="idle")
    await site.stop()
    kept = [path for path in site.folder.rglob("*") if path.is_file()]
    assert "env.txt" in [path.name for path in kept]
    secrets = (b"ghs_", b64encode(b"x-access-token:ghs"), app.pem.splitlines()[1].encode())
    assert not [path for path in kept if any(secret in path.read_bytes() for secret in secrets)]
