"""GitHub's own way to merge: methods, protection, an outdated branch and the queue."""

import pytest

from pinard_core.model.errors import Refused
from tests.support.github import propose, settled

MESSAGE = "Merge pinard/fix: Fix it\n\nApproved by lead."
both_kinds = pytest.mark.parametrize("by", ["classic", "ruleset"])


@pytest.fixture
def api(github, github_plugin):
    """With an admin's token, on a server where nothing but Pinard stops it from passing a rule."""
    github.merges_async, github.project.bot_is_admin = False, True
    return github.project


async def look(github, scm):
    return (await settled(github, scm, 1))[1]


@pytest.mark.parametrize(
    ("settings", "shown", "tried"),
    [
        ({"rules": None}, "", ["merge"]),
        ({"methods": {"rebase"}}, "rebase", ["rebase"]),
        ({"rules": [{"type": "required_linear_history"}]}, "squash", ["squash"]),
        (
            {"rules": [{"type": "pull_request", "parameters": {"allowed_merge_methods": ["rebase"]}}]},
            "rebase",
            ["rebase"],
        ),
        (
            {"refusals": {"merge": "Merge commits are not allowed on this repository."}},
            "",
            ["merge", "squash"],
        ),
    ],
)
async def test_the_merge_is_by_a_method_that_the_repository_allows(
    github, github_plugin, settings, shown, tried
):
    scm, pull = github_plugin(), propose(github.project)
    vars(github.project).update(settings)
    assert (await scm.snapshot(1)).method == shown
    assert (await scm.merge(1, pull.sha, MESSAGE)).outcome == "merged"
    assert [call.params["merge_method"] for call in github.calls("PUT")] == tried


async def test_a_squash_has_the_requests_title_and_an_admin_keeps_history_linear(github, api, github_plugin):
    scm, pull = github_plugin(), propose(api)
    api.protect(linear=True)
    api.retitle(pull, "lead", "Greet the visitor")
    assert (await scm.snapshot(1)).method == "squash"
    assert (await scm.merge(1, pull.sha, MESSAGE)).outcome == "merged"
    assert (
        api.repository.git("log", "-1", "--format=%B", "main")
        == "Greet the visitor (#1)\n\nApproved by lead."
    )


@both_kinds
async def test_an_admins_merge_is_never_sent_past_a_rule_and_a_poll_sees_each_clear(
    github, api, github_plugin, by
):
    scm, pull = github_plugin(), propose(api)
    api.protect(by, reviews=1, resolving=True)
    thread = api.comment(pull, "lead", "Why?", "fix.txt", 1)
    for clear, words in (
        (lambda: api.review(pull, "lead", "APPROVED"), ["approving review", "conversations"]),
        (lambda: api.resolve(pull, thread), ["conversations"]),
    ):
        seen = await look(github, scm)
        assert all(word in blocker for word, blocker in zip(words, seen.blockers, strict=True))
        assert (await scm.merge(1, pull.sha, MESSAGE)).reason == " ".join(seen.blockers)
        await scm.poll({1: seen})
        seen = await look(github, scm)
        clear()
        assert await scm.poll({1: seen}) == {1} and not github.calls("PUT")
    assert (await scm.snapshot(1)).blockers == ()
    assert (await scm.merge(1, pull.sha, MESSAGE)).outcome == "merged"


async def test_a_block_that_comes_after_the_last_look_stops_the_merge_and_is_seen_to_go(
    github, api, github_plugin
):
    scm, pull = github_plugin(), propose(api)
    seen = await look(github, scm)
    api.protect(signatures=True)
    assert await scm.poll({1: seen}) == {1}
    assert "commits must be signed" in (await scm.merge(1, pull.sha, MESSAGE)).reason
    await scm.poll({1: seen})
    await scm.snapshot(1)
    api.push("main", {"b.txt": "While GitHub checks again, the block stands.\n"})
    seen = await scm.snapshot(1)
    assert seen.blockers and await scm.poll({1: seen}) == {1}
    seen, api.classic = await look(github, scm), None
    assert await scm.poll({1: seen}) == {1} and not github.calls("PUT")


async def test_unknown_is_not_clean(github, api, github_plugin):
    scm, pull = github_plugin(), propose(api)
    await look(github, scm)
    github.before("rules/branches", lambda: api.push("main", {"b.txt": "text\n"}))
    assert (await scm.merge(1, pull.sha, MESSAGE)).outcome == "waiting" and not github.calls("PUT")


async def test_a_rule_that_comes_at_the_last_moment_is_not_bypassed_where_github_can_be_told_so(
    github, api, github_plugin
):
    scm, pull, github.merges_async = github_plugin(), propose(api), True
    github.before("PUT", lambda: api.protect(reviews=1))
    assert (await scm.merge(1, pull.sha, MESSAGE)).outcome == "waiting"
    assert github.calls("PUT") and pull.state == "open" and (await scm.snapshot(1)).blockers


@both_kinds
async def test_an_outdated_branch_is_updated_and_not_merged(github, api, github_plugin, by):
    scm, pull = github_plugin(), propose(api)
    api.protect(by, checks=["test"], up_to_date=True)
    api.run_workflow("fix", "success")
    seen, tip = await look(github, scm), api.push("main", {"b.txt": "text\n"})
    assert await scm.poll({1: seen}) == {1}
    seen = await look(github, scm)
    assert (seen.base, seen.behind, seen.blockers) == (tip, True, ())
    assert (await scm.merge(1, seen.head, MESSAGE)).outcome == "waiting" and pull.state == "open"
    for _ in range(2):
        await scm.update_branch(1, seen.head)
    assert api.repository.git("log", "-1", "--format=%P", "fix").split() == [seen.head, tip]
    api.push("main", {"fix.txt": "other\n"})
    with pytest.raises(Refused, match="merge conflict"):
        await scm.update_branch(1, pull.sha)


@both_kinds
async def test_the_queue_is_joined_at_the_approved_commit_and_followed_to_the_end(
    github, api, github_plugin, by
):
    scm, pull = github_plugin(), propose(api)
    api.protect(by, queue=True)
    assert (await scm.snapshot(1)).method == "merge queue"
    for passed in (False, True):
        for _ in range(2):
            assert (await scm.merge(1, pull.sha, MESSAGE)).outcome == "waiting"
        assert api.queue == [pull] and await scm.poll({1: None}) == {1}
        seen = await look(github, scm)
        api.finish_queue(passed)
        assert seen.queued and await scm.poll({1: seen}) == {1}
        seen = await scm.snapshot(1)
        assert (seen.queued, seen.state) == (False, "merged" if passed else "open")
    assert not github.calls("PUT")


async def test_a_late_push_does_not_join_the_queue_and_a_void_approval_leaves_it(github, api, github_plugin):
    scm, pull = github_plugin(), propose(api)
    api.protect(queue=True)
    # Its standing is read first.
    for action in (lambda: None, lambda: api.push("fix", {"late.txt": "text"})):
        github.before("graphql", action)
    assert (await scm.merge(1, pull.sha, MESSAGE)).outcome == "moved" and not api.queue
    assert "enqueue" in github.calls("graphql")[-1].params["query"]
    await scm.merge(1, pull.sha, MESSAGE)
    assert api.queue == [pull]
    for _ in range(2):
        await scm.dequeue(1)
    assert not api.queue


async def test_a_merge_from_the_queue_during_a_look_is_not_taken_for_a_drop(github, api, github_plugin):
    scm, pull = github_plugin(), propose(api)
    api.protect(queue=True)
    await scm.merge(1, pull.sha, MESSAGE)
    github.before("graphql", api.finish_queue)
    assert (await scm.snapshot(1)).state == "merged"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"refusals": {"merge": "The commit message must match a pattern."}}, "must match a pattern"),
        ({"bot_may_merge": False}, "may not merge into main"),
        ({"methods": {"merge"}, "rules": [{"type": "required_linear_history"}]}, "no method"),
    ],
)
async def test_a_refusal_says_what_is_in_the_way(github, github_plugin, settings, reason):
    scm, pull = github_plugin(), propose(github.project)
    vars(github.project).update(settings)
    assert reason in (await scm.merge(1, pull.sha, MESSAGE)).reason and pull.state == "open"


async def test_a_push_just_before_the_merge_stops_it_and_a_passing_refusal_is_tried_again(
    github, github_plugin
):
    api, scm = github.project, github_plugin()
    pull = propose(api)
    github.before("PUT", lambda: api.push("fix", {"late.txt": "text"}))
    assert (await scm.merge(1, pull.sha, MESSAGE)).outcome == "moved" and pull.state == "open"
    watched = await settled(github, scm, 1)
    github.fail(405, "PUT", message="Base branch was modified. Review and try the merge again.")
    assert (await scm.merge(1, pull.sha, MESSAGE)).outcome == "waiting"
    await scm.snapshot(1)
    assert await scm.poll(watched) == {1}
