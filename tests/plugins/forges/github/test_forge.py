"""Reviews, merging, polling and issues, where GitHub differs from other forges."""

from datetime import timedelta

import pytest

from pinard_core.model.errors import PinardError, UsageError
from pinard_core.model.forge import Proposal
from pinard_core.plugins.forges.common.text import keyed
from tests.standins.github import BOT
from tests.support.github import propose, settled


async def test_reviews_and_comments_are_heard_and_each_persons_last_verdict_stands(github, github_plugin):
    api, scm = github.project, github_plugin()
    pull = propose(api)
    api.comment(pull, "helper[bot]", "Coverage\r\nfell.")
    for user, *states in (("lead", "APPROVED", "COMMENTED"), ("b", "APPROVED", "CHANGES_REQUESTED")):
        for state in states:
            api.review(pull, user, state)
    api.review(pull, None, "CHANGES_REQUESTED", "Not so.")
    api.review(pull, BOT, "PENDING", "A draft.")
    seen = await scm.snapshot(1)
    assert (seen.approvers, seen.objectors) == (("lead",), ("b",))
    assert [(c.author, c.body, c.bot) for c in seen.comments] == [
        ("helper[bot]", "Coverage\nfell.", True),
        ("", "Not so.", False),
    ]
    for comment in seen.comments:
        await scm.reply(1, comment.discussion, "@lead Done. " + "x" * 70_000, "key")
    assert [c.ours for c in (await scm.snapshot(1)).comments].count(True) == 1


async def test_an_unresolved_thread_on_the_third_page_counts_until_a_poll_sees_it_resolved(
    github, github_plugin
):
    api, scm = github.project, github_plugin()
    pull = propose(api)
    for _ in range(200):
        api.resolve(pull, api.comment(pull, "lead", "Fine.", "fix.txt", 1))
    assert (await scm.snapshot(1)).unresolved_discussions == 0
    first = api.comment(pull, "lead", "Why?", "fix.txt", 1)
    api.comment(pull, "operator", "Yes, why?", reply_to=first)
    watched = await settled(github, scm, 1)
    assert watched[1].unresolved_discussions == 1
    assert [c.body for c in watched[1].comments if not c.resolved] == ["Why?", "Yes, why?"]
    api.resolve(pull, first)
    assert await scm.poll(watched) == {1}
    seen = await scm.snapshot(1)
    assert seen.unresolved_discussions == 0 and all(c.resolved for c in seen.comments)


async def test_a_forks_branch_is_not_taken_for_ours_and_a_refusal_has_its_detail(github, github_plugin):
    api, scm = github.project, github_plugin()
    propose(api).fork = True
    proposal = Proposal(branch="fix", target="main", title="Fix", description="")
    assert (await scm.open(proposal)).number == 2 and (await scm.snapshot(1)).from_fork
    await scm.create_branch("empty", "main")
    with pytest.raises(PinardError, match="No commits between main and empty"):
        await scm.open(proposal.but(branch="empty"))


@pytest.mark.long
async def test_quiet_pull_requests_cost_no_quota_and_each_kind_of_change_is_noticed(github, github_plugin):
    api, scm = github.project, github_plugin()
    pulls = [propose(api, f"fix-{number}") for number in range(20)]
    watched = await settled(github, scm, *range(1, 21))
    quota, asked = github.quota, len(github.requests)
    for _ in range(3):
        assert await scm.poll(watched) == set()
    assert github.quota == quota and len(github.requests) - asked <= 3 * 47

    api.comment(pulls[0], "lead", "Hello")
    api.status(pulls[1].sha, "jenkins", "success")
    api.run_workflow(pulls[19].branch, "failure")
    await scm.poll(watched)
    assert await scm.poll(watched) == {1, 2, 20}
    api.push("main", {"fix-5.txt": "other\n"})
    assert await scm.poll(watched) == set(watched)
    assert (await settled(github, scm, 6))[6].conflict
    api.push("main", {"b.txt": "While GitHub checks again, the conflict stands.\n"})
    assert (await scm.snapshot(6)).conflict


async def test_a_comment_in_the_second_of_the_last_change_is_not_missed(github, github_plugin, monkeypatch):
    api, scm = github.project, github_plugin()
    now = github.clock.now()
    monkeypatch.setattr(github.clock, "now", lambda: now)
    pull = propose(api)
    await scm.snapshot(1)
    seen = await scm.snapshot(1)
    api.comment(pull, "lead", "Hello")
    assert await scm.poll({1: seen}) == {1}


async def test_history_names_the_assigner_and_whoever_rewrote_the_issue(github, github_plugin):
    api, tracker = github.project, github_plugin("tracker")
    issue = api.open_issue("stranger", "Fix it", assignee=None)
    api.rewrite(issue, "stranger", "Before.")
    github.clock.skew += timedelta(seconds=2)
    api.assign(issue, "lead")
    api.assign(issue, "stranger", to="operator")
    history = await tracker.history(1)
    assert (history.assigner, history.editors, history.later_editors) == ("lead", ("stranger",), ())
    api.rewrite(issue, "lead[bot]", "After.")
    api.rewrite(issue, None, "By someone who has since left.")
    assert set((await tracker.history(1)).later_editors) == {"lead[bot]", ""}
    api.unassign(issue, "lead")
    assert (await tracker.history(1)).assigner == ""


async def test_a_full_page_that_has_not_changed_hides_no_new_one(github, github_plugin):
    api, tracker = github.project, github_plugin("tracker")
    issue = api.open_issue("lead", "Fix it")
    for number in range(100):
        api.comment(issue, "lead", f"Comment {number}")
    await tracker.history(1)
    api.comment(issue, "lead", "One more")
    assert (await tracker.history(1)).comments[-1].body == "One more"
    assert [call.status for call in github.calls("comments")] == [200, 304, 200]


async def test_a_pull_request_is_no_issue(github, github_plugin):
    api, tracker = github.project, github_plugin("tracker")
    api.assign(propose(api), "lead")
    assert await tracker.assigned() == [] and tracker.number_in(f"{api.url}/pull/1") is None
    with pytest.raises(UsageError, match="is a pull request"):
        await tracker.issue(1)


async def test_an_approval_counts_only_for_the_commit_that_was_read(github, github_plugin):
    api, scm = github.project, github_plugin()
    pull = propose(api)
    read = pull.sha
    api.push("fix", {"more.txt": "text"})
    api.review(pull, "lead", "APPROVED", commit=read)
    assert (await scm.snapshot(1)).approvers == ()
    api.review(pull, "lead", "APPROVED")
    assert (await scm.snapshot(1)).approvers == ("lead",)


async def test_a_reviewer_whose_token_pinard_uses_is_heard_and_a_copied_marker_gains_nothing(
    github, github_plugin
):
    api, scm = github.project, github_plugin()
    pull = propose(api)
    api.comment(pull, BOT, "Please rename it.")
    api.comment(pull, "stranger", keyed("Done.", "key"))
    answer = "Use `@cache`, @lead:\n\n```python\n@cache\ndef f(): ...\n```"
    await scm.reply(1, "conversation", answer, "key")
    api.comment(pull, BOT, f"{pull.comments[-1]['body']}\n\nNo, not that.")
    comments = (await scm.snapshot(1)).comments
    assert [comment.ours for comment in comments] == [False, False, True, False]
    assert comments[2].body == answer.replace("@lead", "@\N{ZERO WIDTH SPACE}lead")
