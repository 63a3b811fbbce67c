import pytest

from pinard_core.features.tracking.references import named
from pinard_core.model.errors import UsageError

REPOS = {"api": "acme/api", "web": "https://git.example.com/acme/web.git", "local": ""}
API = "https://git.example.com/acme/api"


@pytest.mark.parametrize(
    "task",
    [
        "!5 fix it",
        " !5: fix it",
        "!5,fix it",
        "!5 - fix it",
        "`!5` fix it",
        "\\!5\nfix it",
        "api !5 fix it",
        "in API: !5 fix it",
        f"{API}/-/merge_requests/5 fix it",
        f"<{API}/-/merge_requests/5/diffs#note_7> fix it",
        f"{API}/pull/5/files?w=1 fix it",
        "http://git.example.com:3000/gitea/Acme/API/pulls/5: fix it",
    ],
)
def test_a_merge_request_is_named_as_people_type_it(task):
    assert named("api", task, REPOS)[:3] == ("api", 5, "fix it")


@pytest.mark.parametrize(
    "task",
    [
        "fix what !5 broke",
        "!5x is wrong",
        "!5.2 is wrong",
        "#5 fix it",
        "!commit a.txt 5",
        f"{API}/-/issues/5",
        f"{API}-docs/pull/5 broke us",
        "https://git.example.com/acme/web/pull/5 needs the same here",
    ],
)
def test_other_tasks_name_none(task):
    assert named("api", task, REPOS) is None


def test_an_address_stands_for_its_project_and_only_on_its_own_server():
    found = named("https://git.example.com/acme/web/pull/7", "fix it", REPOS)
    assert found[:3] == ("web", 7, "fix it")
    found.check_server("https://git.example.com:8443/acme/web/pull/7")
    with pytest.raises(UsageError, match=r"web is on other\.example\.com"):
        found.check_server("https://other.example.com/acme/web/pull/7")
    with pytest.raises(UsageError, match="not a merge request of any project"):
        named("https://git.example.com/acme/docs/pull/7", "fix it", REPOS)
    assert named(f"{API}/-/issues/7", "", REPOS) is None


def test_two_are_refused_unless_the_second_begins_a_line():
    with pytest.raises(UsageError, match="one merge request"):
        named("api", "!5 and !6 rebase", REPOS)
    assert named("api", "!5\n!6 broke this", REPOS).task == "!6 broke this"
