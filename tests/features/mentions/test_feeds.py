"""Each forge's list of recent comments, and what it costs."""

from datetime import timedelta

from tests.support import github as on_github
from tests.support import gitlab as on_gitlab


def listed(found):
    return [(one.number, one.comment.body) for one in found.comments]


async def test_github_lists_both_kinds_in_two_requests_that_cost_no_quota_when_quiet(github, github_plugin):
    api, scm = github.project, github_plugin()
    pulls = [on_github.propose(api, name) for name in ("one", "two", "three")]
    api.comment(pulls[0], "lead", "old")
    github.clock.skew += timedelta(hours=1)
    since = github.clock.now()
    api.comment(api.open_issue("lead", "An issue"), "lead", "on an issue")
    general = api.comment(pulls[1], "lead", "general")
    api.comment(pulls[2], "lead", "on a line", "three.txt", 1)
    api.edit_comment(general, "stranger", "edited")
    found = await scm.recent_comments(since)
    assert listed(found) == [(2, "edited"), (3, "on a line")]
    for one in found.comments:
        assert [one.comment.id] == [each.id for each in (await scm.snapshot(one.number)).comments]
    assert [await scm.editors(one) for one in found.comments] == [["stranger"], []]

    github.requests.clear()
    assert listed(await scm.recent_comments(since)) == listed(found)
    assert [request.status for request in github.requests] == [304, 304]


async def test_gitlab_reads_only_as_far_back_as_it_must(gitlab, plugin):
    api, scm = gitlab.project, plugin()
    mr = on_gitlab.propose(api)
    for _ in range(70):
        api.comment(mr, "lead", "old")
    gitlab.clock.skew += timedelta(hours=1)
    since = gitlab.clock.now()
    api.comment(api.open_issue("lead", "An issue"), "lead", "on an issue")
    api.edit_comment(api.comment(mr, "lead", "lone"), "stranger", "edited")
    api.resolve(api.comment(mr, "lead", "on a line", file="fix.txt", line=1), "operator")
    found = await scm.recent_comments(since)
    assert (listed(found), len(gitlab.calls("/events$"))) == ([(1, "edited"), (1, "on a line")], 1)
    assert [await scm.editors(one) for one in found.comments] == [["stranger"], []]
    gitlab.fail(403, "graphql")
    assert await scm.editors(found.comments[1]) == [""]

    for _ in range(40):
        api.comment(mr, "lead", "new")
    assert len((await scm.recent_comments(since)).comments) == 42
