import pytest

from pinard_core.features.issues import views as words
from pinard_core.features.issues.model import rules
from pinard_core.features.issues.model.rules import Step, WatchedIssue
from pinard_core.model.errors import UsageError
from pinard_core.model.issues import Comment, Issue, IssueHistory
from pinard_core.model.limits import MESSAGE_BYTES

ISSUE = Issue(number=12, title="Login loops", description="It redirects.", author="dev", url="https://x/12")
RECORD = WatchedIssue.new("acme/api", 12)


@pytest.mark.parametrize(
    ("author", "history", "expected"),
    [
        ("dev", {}, True),
        ("eve", {}, False),
        ("eve", {"assigner": "dev"}, True),
        ("eve", {"assigner": "pinard"}, False),
        ("dev", {"assigner": "eve"}, True),
        ("dev", {"assigner": "eve", "editors": ("eve",)}, False),
        ("eve", {"assigner": "dev", "editors": ("eve",)}, True),
        ("eve", {"assigner": "dev", "editors": ("eve",), "later_editors": ("eve",)}, False),
        ("dev", {"assigner": "dev", "editors": ("eve", "dev"), "later_editors": ("eve", "dev")}, False),
        ("dev", {"assigner": "dev", "editors": ("",), "later_editors": ("",)}, False),
    ],
)
def test_an_issue_is_trusted_only_as_an_operator_left_it(author, history, expected):
    assert rules.vouched(ISSUE.but(author=author), IssueHistory(**history), "dev".__eq__) is expected


@pytest.mark.parametrize(
    ("record", "issue", "vouched", "expected"),
    [
        ({}, {}, True, Step.SPAWN),
        ({}, {}, False, Step.ASK),
        ({}, {"labels": ("Blocked",)}, True, Step.REST),
        ({"status": "asked", "shown": ISSUE}, {"labels": ("bug",)}, False, Step.REST),
        ({"status": "asked", "shown": ISSUE}, {"description": "Other."}, False, Step.ASK),
        ({"status": "asked", "shown": ISSUE}, {"title": "Other"}, False, Step.ASK),
        ({"status": "asked", "shown": ISSUE}, {}, True, Step.SPAWN),
        ({"status": "asked", "shown": ISSUE}, {"labels": ("blocked",)}, False, Step.WITHDRAW),
        ({"status": "accepted", "shown": ISSUE}, {"description": "Other."}, False, Step.SPAWN),
        ({"status": "accepted", "shown": ISSUE}, {"labels": ("blocked",)}, False, Step.REST),
        ({"status": "backlog"}, {}, True, Step.REST),
        ({"status": "ignored"}, {"description": "Other."}, False, Step.REST),
        ({"status": "spawned"}, {"labels": ("blocked",)}, True, Step.LISTEN),
        ({"status": "spawned"}, {"labels": ("pinard:discarded",)}, True, Step.RESET),
        ({"discarded": True}, {"labels": ("pinard:discarded",)}, True, Step.REST),
        ({"discarded": True}, {}, True, Step.SPAWN),
        ({"status": "spawned", "discarded": True}, {"labels": ("pinard:discarded",)}, True, Step.LISTEN),
    ],
)
def test_each_state_has_its_next_step(record, issue, vouched, expected):
    assert rules.step(RECORD.but(**record), ISSUE.but(**issue), vouched) is expected


def test_leaving_forgets_an_acceptance_but_not_a_session():
    accepted = RECORD.but(status="accepted", shown=ISSUE, accepted_by="dev", assigned=True)
    assert rules.left(accepted) == RECORD
    assert rules.step(rules.left(RECORD.but(status="spawned")), ISSUE, True) is Step.LISTEN


def test_a_backlog_counts_only_what_would_start():
    ready = [(RECORD, ISSUE)] * 2
    imported = WatchedIssue.imported("Acme/API", 12, spawned=True)
    others = [(imported, ISSUE), (RECORD, ISSUE.but(labels=("blocked",)))]
    assert imported.id == RECORD.id
    assert rules.backlog(ready + others, 2) == []
    assert rules.backlog(ready + others, 1) == ready


def test_labels_name_the_parcelle_and_target():
    issue = ISSUE.but(labels=("bug", "Parcelle:: auth", "target:cuvee/spring", "target-audience"))
    assert (rules.labelled_parcelle(issue), rules.labelled_target(issue)) == ("auth", "cuvee/spring")


@pytest.mark.parametrize(
    "labels",
    [("parcelle:../x",), ("parcelle:a.>",), ("target:--force",), ("target:",), ("target:a", "target:b")],
)
def test_a_wrong_label_is_named(labels):
    read = rules.labelled_target if labels[0].startswith("target") else rules.labelled_parcelle
    with pytest.raises(UsageError, match=r"#12 has .*:' label"):
        read(ISSUE.but(labels=labels))


def test_only_the_whole_name_is_a_mention():
    assert all(rules.mentions(text, "pinard") for text in ("@pinard go", "Thanks, @Pinard.", "(@pinard)"))
    others = ("@pinard2", "@pinard-bot", "@pinard.dev", "me@pinard", "https://x/@pinard", "pinard")
    assert not any(rules.mentions(text, "pinard") for text in others)


def test_each_comment_is_news_once():
    plain, call = Comment(id="1", author="dev", body="Hm"), Comment(id="2", author="dev", body="@pinard hi")
    comments = (plain, call, Comment(id="3", author="pinard", body="@pinard", ours=True))
    assert rules.news(RECORD.but(session="s"), comments, "pinard") == [call]
    assert rules.news(RECORD.but(session="s", heard=("2",)), comments, "pinard") == [plain]
    assert rules.news(WatchedIssue.imported("acme/api", 12, spawned=True), comments, "pinard") == []


@pytest.mark.parametrize("character", ["🍇", "`"])
def test_a_huge_issue_fits_a_message_and_says_that_it_was_cut(character):
    shown = rules.fitted(ISSUE.but(title="Login\nloops", description=character * 1_000_000))
    task = words.task(shown)
    assert task.startswith("Issue #12: Login loops\n")
    assert "Cut short" in task
    assert len(task.encode()) < MESSAGE_BYTES
    assert words.held_parts(shown)[1].text in task
