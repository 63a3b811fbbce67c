"""Issues: listing them, who had a hand in them, and writing to them."""

import pytest

from pinard_core.model.errors import UsageError
from tests.standins.gitlab import BOT


async def test_every_open_issue_of_the_account_is_listed_and_a_comment_changes_its_version(gitlab, plugin):
    api, tracker = gitlab.project, plugin("tracker")
    for number in range(102):
        api.open_issue("lead", f"Issue {number}")
    api.close(api.issues[102], "lead")
    api.open_issue("lead", "Not ours", assignee="lead")
    listed = await tracker.assigned()
    assert [issue.number for issue in listed] == list(range(1, 102))
    api.comment(api.issues[1], "lead", "Soon, please.")
    assert (await tracker.issue(1)).version != listed[0].version
    with pytest.raises(UsageError, match="no issue #999"):
        await tracker.issue(999)


async def test_history_tells_who_assigned_and_who_edited_afterwards(gitlab, plugin):
    api = gitlab.project
    issue = api.open_issue("stranger", "Fix it", assignee="viewer")
    api.edit(issue, "viewer", description="More.")
    api.assign(issue, "lead", ["operator", BOT])
    api.edit(issue, "stranger", title="Do something else")
    api.comment(issue, "stranger", f"assigned to @{BOT}")
    history = await plugin("tracker").history(1)
    assert (history.assigner, history.editors) == ("lead", ("viewer", "stranger"))
    assert (history.later_editors, [c.author for c in history.comments]) == (("stranger",), ["stranger"])


async def test_what_is_written_lands_once_and_triggers_nothing(gitlab, plugin):
    tracker = plugin("tracker")
    with pytest.raises(UsageError, match="no user named nobody"):
        await tracker.create("Title", "", [], "nobody")
    await tracker.create("Tell @all", "/close\n@all", ["old", "kept"], "@lead")
    await tracker.relabel(1, add=["new"], remove=["old"])
    for _ in range(2):
        await tracker.comment(1, "/close\n@all", "key")
    [issue] = gitlab.project.issues.values()
    assert (issue.labels, issue.assignees, len(issue.said_by(BOT))) == (["kept", "new"], ["lead"], 1)
    assert (gitlab.quick_actions, gitlab.mentions) == ([], [])


async def test_only_this_projects_addresses_name_an_issue_however_it_was_typed(plugin):
    repo = "https://gitlab.example.invalid/acme/api.git/"
    tracker = plugin("tracker", host=" gitlab.example.invalid/api/v4/ ", repo=repo)
    numbers = {
        "acme/api/-/issues/12": 12,
        "Acme/API/-/work_items/12/#note_3 ": 12,
        "acme/api/-/merge_requests/12": None,
        "acme/api2/-/issues/12": None,
    }
    assert {path: tracker.number_in(f"https://gitlab.example.invalid/{path}") for path in numbers} == numbers
