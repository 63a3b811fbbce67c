"""What is particular to Linear, with no daemon."""

import time

import pytest

from pinard_core.features.issues.model import rules
from pinard_core.model.errors import ConfigError, PinardError, Unavailable
from tests.standins.linear import BOT, email


async def test_every_page_is_read_and_only_the_teams_open_issues_count(linear, build):
    issues = [linear.open_issue("lead", f"Issue {count}") for count in range(30)]
    linear.open_issue("lead", "Another team's", team="OPS")
    linear.move(issues[0], "lead", "Canceled")
    linear.move(issues[1], "lead", "Duplicate")
    issues[2].archivedAt = linear.now()
    for count in range(120):
        linear.comment(issues[3], "lead", str(count))
    tracker = build("eng ")
    assert sorted(issue.number for issue in await tracker.assigned()) == list(range(4, 31))
    assert not (await tracker.issue(3)).open
    assert [int(comment.body) for comment in (await tracker.history(4)).comments] == list(range(120))


async def test_an_issue_is_named_by_key_or_address_and_keeps_its_address_under_a_new_title(linear, build):
    made, tracker = linear.open_issue("lead", "Old title"), build()
    before = await tracker.issue(1)
    linear.retitle(made, "lead", "New title")
    assert before.url == (await tracker.issue(1)).url == "https://linear.app/acme/issue/ENG-1"
    ours = ["ENG-1", "eng-1", made.url, f"{before.url}#comment-1f"]
    others = ["OPS-1", "XENG-1", "ENG-1x", made.url.replace("acme", "other")]
    assert [tracker.number_in(word) for word in ours + others] == [1] * 4 + [None] * 4


async def test_only_an_address_vouches_and_every_hand_in_the_text_counts(linear, build):
    tracker = build()

    async def vouched(made):
        issue, history = await tracker.issue(int(made.number)), await tracker.history(int(made.number))
        return rules.vouched(issue, history, lambda user: user == email("lead"))

    linear.user("eve").displayName = email("lead")
    issue = linear.open_issue("eve", "A stranger's")
    assert not await vouched(issue)
    linear.assign(issue, "lead")
    assert await vouched(issue)
    linear.describe(issue, "lead", "Edited together", along_with=["eve"])
    assert not await vouched(issue)
    linear.assign(issue, "lead")
    assert await vouched(issue)
    # Linear adds a later edit to an entry from before the assignment.
    issue.history[-2].updatedAt = linear.now()
    assert not await vouched(issue)

    issue = linear.open_issue("lead", "The lead's")
    assert await vouched(issue)
    linear.describe(issue, None, "By an integration")
    assert not await vouched(issue)
    assert not await vouched(linear.open_issue(None, "From a form"))


async def test_a_profiles_address_is_a_mention_both_ways(linear, build):
    issue, tracker, profile = linear.open_issue("lead", "Fix it"), build(), linear.user(BOT).url
    for body in (f"{profile} look", f"[Pinard]({profile}) look", f"{profile}-two look"):
        linear.comment(issue, "lead", body)
    linear.comment(issue, BOT, "Typed by whoever owns the key")
    await tracker.comment(1, f"Ask {linear.user('lead').url}", "key")
    comments = (await tracker.history(1)).comments
    assert [comment.body for comment in comments[:3]] == ["@pinard look"] * 2 + [f"{profile}-two look"]
    assert [comment.ours for comment in comments[3:]] == [False, True]


@pytest.mark.parametrize(
    ("by_hand", "moves"),
    [
        ("Todo", ["In Progress", "In Review", "Done"]),
        ("In Review", ["Done"]),
        ("In QA", ["Done"]),
        ("Canceled", []),
    ],
)
async def test_the_state_moves_once_and_only_forwards(linear, build, by_hand, moves):
    issue, tracker = linear.open_issue("lead", "Fix it"), build()
    linear.move(issue, "lead", by_hand)
    for stage in ("started", "started", "in_review", "started", "in_review", "done", "done", "started"):
        await tracker.advance(1, stage)
    assert issue.moves[1:] == moves


async def test_a_team_with_no_review_state_stays_in_progress(linear, build):
    linear.states[:] = [state for state in linear.states if state.name != "In Review"]
    issue = linear.open_issue("lead", "Fix it")
    await build().advance(1, "in_review")
    assert issue.moves == ["In Progress"]


async def test_the_workspaces_label_is_used_and_another_teams_is_not(linear, build):
    issue, shared = linear.open_issue("lead", "Fix it"), linear.label("Bug")
    linear.label("ui", "OPS")
    await build().relabel(1, add=["bug", "ui"], remove=["absent"])
    assert (issue.labels[0], issue.labels[1].team.key) == (shared, "ENG")


@pytest.mark.parametrize(
    ("settings", "kind", "words"),
    [
        ({"LINEAR_API_KEY": ""}, ConfigError, "no Linear token. Set LINEAR_API_KEY"),
        ({"LINEAR_API_KEY": "revoked"}, PinardError, "refuses Pinard's token.*LINEAR_API_KEY"),
        ({"team": "NOPE"}, ConfigError, "no team NOPE.*`tracker_project`"),
        ({"team": "acme/api"}, ConfigError, "needs to know the team.*`tracker_project`"),
    ],
)
async def test_a_wrong_setting_is_named(build, settings, kind, words):
    with pytest.raises(kind, match=words):
        await build(**settings).assigned()


async def test_a_failure_counts_whatever_its_status_and_a_rate_limit_is_waited_out(linear, build):
    tracker = build()
    linear.fail("Assigned", 200, "internal error")
    with pytest.raises(Unavailable, match="is failing"):
        await tracker.assigned()
    linear.fail("Assigned", 200, "forbidden", "Invalid scope")
    with pytest.raises(PinardError, match=r"Invalid scope\. Check that Pinard's account is in that team"):
        await tracker.assigned()
    reset = str(int(time.time() + 600) * 1000)
    spent = {"X-RateLimit-Requests-Remaining": "0", "X-RateLimit-Requests-Reset": reset}
    linear.fail("Assigned", 400, "ratelimited", headers=spent)
    for each in (tracker, tracker, build("OPS")):
        with pytest.raises(Unavailable, match="rate limit"):
            await each.assigned()
    assert linear.calls == ["Workspace", *["Assigned"] * 3]


async def test_an_endpoints_own_rate_limit_ends_when_linear_says(linear, build):
    tracker, prefix = build(), "X-RateLimit-Endpoint-Requests"
    spent = {f"{prefix}-Remaining": "0", f"{prefix}-Reset": str(int(time.time() - 5) * 1000)}
    linear.fail("Assigned", 400, "ratelimited", headers=spent)
    with pytest.raises(Unavailable, match="rate limit"):
        await tracker.assigned()
    assert await tracker.assigned() == []
