import itertools

import pytest
from click.testing import CliRunner

from pinard_bot.model.cards import help_card
from pinard_bot.platforms.console.display import Display
from pinard_bot.platforms.console.lines import HINT
from pinard_bot.platforms.console.screen import Screen
from pinard_core.cli import main
from pinard_core.features.history.views import explain
from pinard_core.model.forge import Approval, Checks, MergeRequest, Pipeline, Proposal, Snapshot
from pinard_core.model.sessions import Needs, Runtime, State
from tests.support.records import a_session

GREEN = Snapshot(number=1, head="a", pipeline=Pipeline(checks=Checks.PASSED))


def test_every_state_has_a_reason_and_a_remedy():
    for state, runtime in itertools.product(State, Runtime):
        reasons = explain(a_session(state=state, runtime=runtime), [], [])
        assert reasons and all(reason.wait and reason.move for reason in reasons)
    [held] = explain(a_session(holds={"after:b": "Waits for b to merge."}), [], [])
    assert "`why b`" in held.move


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({}, "`max_workers`"),
        ({"needs": Needs(workspaces="/w"), "unplaced": True}, "`max_workers`"),
        ({"needs": Needs(workspaces="/w", labels=["gpu"]), "unplaced": True}, "`pinard hosts`"),
        ({"needs": Needs(workspaces="/w", afar=True), "unplaced": True}, "`pinard hosts`"),
        ({"needs": Needs(workspaces="/w"), "host": "one"}, "`pinard hosts`"),
    ],
)
def test_a_queued_session_is_told_of_the_limit_that_holds_it(fields, advice):
    [reason] = explain(a_session(runtime=Runtime.QUEUED, **fields), [], [])
    assert advice in reason.move


@pytest.mark.parametrize(
    ("seen", "more", "said"),
    [
        ({}, {}, "needs approval"),
        ({"draft": True}, {}, "draft"),
        ({"conflict": True}, {}, "conflicts"),
        ({"unresolved_discussions": 2}, {}, "2 unresolved"),
        ({"pipeline": Pipeline(checks=Checks.FAILED)}, {}, "failed"),
        ({"state": "merged"}, {}, "is merged"),
        ({}, {"tripped": True}, "keep failing"),
        ({}, {"refusal": "No."}, "did not merge: No."),
        ({}, {"approval": Approval(commit="a", by="lead", queued=True)}, "its turn"),
    ],
)
def test_a_merge_requests_situation(seen, more, said):
    request = MergeRequest(seen=GREEN.but(**seen), **more)
    [reason] = explain(a_session(state=State.IDLE, runtime=Runtime.RUNNING, merge_request=request), [], [])
    assert said in reason.wait


def test_the_command_lines_help_fits_a_screen():
    lines = CliRunner().invoke(main, ["help"]).output.splitlines()
    assert 10 < len(lines) <= 24 and max(map(len, lines)) <= 80
    assert "Take back the last undo." in CliRunner().invoke(main, ["help", "all"]).output


def test_chats_help_fits_a_screen(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    display = Display(Screen())
    for card in (help_card(["api", "web"]), HINT):
        display.answer(card)
    shown = capsys.readouterr().out
    assert 10 < len(shown.splitlines()) <= 24, shown


async def test_a_description_on_github_keeps_what_people_wrote(github, github_plugin):
    scm, head = github_plugin(), github.project.push("fix", {"b.txt": "b\n"})
    seen = await scm.open(Proposal(branch="fix", target="main", title="Fix", description="Ours", head=head))
    pull = github.project.items[seen.number]
    await scm.describe(seen.number, "Approved by dev.")
    pull.body = f"Before\r\n{pull.body}\r\nAfter"
    theirs = pull.body
    await scm.describe(seen.number, "Approved by lead.")
    assert pull.body == theirs.replace("by dev", "by lead") != theirs
